#include <criterion/criterion.h>
#include <cuda.h>
#include <cuda_occupancy.h>

#include "runtime/shared/architecture.h"

static int toolkit_blocks(const Architecture *model, int threads, int registers, int shared_bytes) {
    size_t most_bytes = (size_t)(model->shared_bytes - model->shared_reserved_bytes);
    cudaOccDeviceProp device = {.computeMajor = model->capability / 10,
                                .computeMinor = model->capability % 10,
                                .maxThreadsPerBlock = 1024,
                                .maxThreadsPerMultiprocessor = model->warps * 32,
                                .regsPerBlock = 65536,
                                .regsPerMultiprocessor = 65536,
                                .warpSize = 32,
                                .sharedMemPerBlock = 48 << 10,
                                .sharedMemPerMultiprocessor = (size_t)model->shared_bytes,
                                .numSms = 1,
                                .sharedMemPerBlockOptin = most_bytes,
                                .reservedSharedMemPerBlock = (size_t)model->shared_reserved_bytes};
    cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = 1024,
                                    .numRegs = registers,
                                    .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                    .maxDynamicSharedSizeBytes = most_bytes,
                                    .numBlockBarriers = 1};
    cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result;
    cr_assert_eq(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads,
                                                         (size_t)shared_bytes),
                 CUDA_OCC_SUCCESS, "sm_%d", model->capability);
    return result.activeBlocksPerMultiprocessor;
}

static void check_architecture(const Architecture *model) {
    for (int threads = 1; threads <= 1024; threads += 31)
        for (int registers = 8; registers <= 255; registers += 19)
            for (int shared = 0; shared <= (model->capability < 70 ? 48 << 10 : 60000);
                 shared = shared * 3 + 100) {
                int own = architecture_occupancy(model, threads, registers, shared).blocks;
                int expected = toolkit_blocks(model, threads, registers, shared);
                cr_assert_eq(own, expected, "sm_%d, %d threads, %d registers, %d bytes: %d, not %d",
                             model->capability, threads, registers, shared, own, expected);
            }
}

// CUDA 13 renamed sm_101 to sm_110.
static bool toolkit_knows(int capability) {
    return capability < (__CUDA_OCC_MAJOR__ + 1) * 10 &&
           (capability != 110 || CUDA_VERSION >= 13000);
}

Test(architecture, occupancy_agrees_with_the_toolkits_calculator) {
    cr_assert_not_null(architecture_find(90));
    for (int capability = 0; capability < 1000; capability++)
        if (toolkit_knows(capability) && architecture_find(capability))
            check_architecture(architecture_find(capability));
}
