#include "runtime/launch/limits.h"

#include <inttypes.h>

#include "runtime/shared/numbers.h"

// A multiprocessor's registers are in four banks, and a warp takes whole units from one bank.
enum { WARP_THREADS = 32, REGISTER_BANKS = 4, REGISTER_UNIT = 256 };

static const char axes[] = "xyz";

// Saturates, since three 32-bit sizes can overflow.
static uint64_t volume(const unsigned size[3]) {
    uint64_t product;
    return __builtin_mul_overflow((uint64_t)size[0] * size[1], size[2], &product) ? UINT64_MAX
                                                                                  : product;
}

static cudaError_t refuse(cudaError_t code, const KernelLimits *kernel, char *reason, Error *err) {
    error_set(err, ERROR_LAUNCH, "%s cannot start: %s", kernel->name, reason);
    g_free(reason);
    return code;
}

static char *find_zero(const char *what, const unsigned size[3]) {
    if (size[0] && size[1] && size[2])
        return NULL;
    return g_strdup_printf("its %s is %u x %u x %u, and each size must be at least 1", what,
                           size[0], size[1], size[2]);
}

static char *find_long_axis(const char *what, const unsigned size[3], const int limit[3]) {
    for (int axis = 0; axis < 3; axis++) {
        if (size[axis] <= (unsigned)limit[axis])
            continue;
        g_autofree char *negative =
            size[axis] > INT32_MAX ? g_strdup_printf(" (%d as an int)", (int)size[axis]) : NULL;
        return g_strdup_printf("%s.%c = %u%s is over this device's limit of %d; "
                               "a %s of %u x %u x %u would fit",
                               what, axes[axis], size[axis], negative ? negative : "", limit[axis],
                               what, MIN(size[0], (unsigned)limit[0]),
                               MIN(size[1], (unsigned)limit[1]), MIN(size[2], (unsigned)limit[2]));
    }
    return NULL;
}

static char *describe_threads(const unsigned block[3]) {
    if (block[1] == 1 && block[2] == 1)
        return g_strdup_printf("%u threads", block[0]);
    return g_strdup_printf("%u x %u x %u = %" PRIu64 " threads", block[0], block[1], block[2],
                           volume(block));
}

static char *find_too_many_threads(const DeviceLimits *device, const KernelLimits *kernel,
                                   const unsigned block[3]) {
    if (volume(block) <= (uint64_t)device->block_threads)
        return NULL;
    g_autofree char *threads = describe_threads(block);
    return g_strdup_printf("%s is over this device's limit of %d a block; %d threads would fit",
                           threads, device->block_threads, kernel->block_threads);
}

static char *find_bad_shape(const DeviceLimits *device, const KernelLimits *kernel,
                            const Geometry *geometry) {
    char *reason = find_zero("grid", geometry->grid);
    if (!reason)
        reason = find_zero("block", geometry->block);
    if (!reason)
        reason = find_too_many_threads(device, kernel, geometry->block);
    if (!reason)
        reason = find_long_axis("block", geometry->block, device->block);
    if (!reason)
        reason = find_long_axis("grid", geometry->grid, device->grid);
    return reason;
}

static int threads_within_registers(const DeviceLimits *device, int registers) {
    int units = (int)divide_up((uint64_t)MAX(registers, 1) * WARP_THREADS, REGISTER_UNIT);
    int bank_warps = device->block_registers / REGISTER_BANKS / (units * REGISTER_UNIT);
    return bank_warps * REGISTER_BANKS * WARP_THREADS;
}

static cudaError_t refuse_block(const DeviceLimits *device, const KernelLimits *kernel,
                                const unsigned block[3], Error *err) {
    int threads = (int)volume(block);
    if (kernel->block_threads < threads_within_registers(device, kernel->registers)) {
        g_autofree char *asked = describe_threads(block);
        return refuse(cudaErrorInvalidValue, kernel,
                      g_strdup_printf("%s is over its __launch_bounds__ of %d a block; "
                                      "%d threads would fit",
                                      asked, kernel->block_threads, kernel->block_threads),
                      err);
    }
    bool by_rounding = kernel->registers * threads <= device->block_registers;
    return refuse(cudaErrorLaunchOutOfResources, kernel,
                  g_strdup_printf("%d registers x %d threads%s is over this device's limit of %d a "
                                  "block; %d threads would fit",
                                  kernel->registers, threads,
                                  by_rounding ? ", rounded up as registers are handed out," : "",
                                  device->block_registers, kernel->block_threads),
                  err);
}

static cudaError_t refuse_shared(const DeviceLimits *device, const KernelLimits *kernel,
                                 size_t dynamic, Error *err) {
    int fixed = kernel->static_shared_bytes;
    bool can_opt_in = dynamic <= (size_t)(device->shared_opt_in_bytes - fixed);
    int limit = can_opt_in ? fixed + kernel->dynamic_shared_bytes : device->shared_opt_in_bytes;
    refuse(cudaErrorInvalidValue, kernel,
           g_strdup_printf("%d static + %zu dynamic bytes of shared memory is over %s limit of %d "
                           "a block; %d dynamic bytes would fit",
                           fixed, dynamic, can_opt_in ? "its" : "this device's", limit,
                           limit - fixed),
           err);
    if (can_opt_in || limit - fixed > kernel->dynamic_shared_bytes)
        error_add_line(err,
                       "  A kernel gets up to %d bytes by asking first: cudaFuncSetAttribute(%s, "
                       "cudaFuncAttributeMaxDynamicSharedMemorySize, %zu);",
                       device->shared_opt_in_bytes, kernel->name,
                       can_opt_in ? dynamic : (size_t)(limit - fixed));
    return cudaErrorInvalidValue;
}

cudaError_t limits_check(const DeviceLimits *device, const KernelLimits *kernel,
                         const Geometry *geometry, Error *err) {
    char *reason = find_bad_shape(device, kernel, geometry);
    if (reason)
        return refuse(cudaErrorInvalidConfiguration, kernel, reason, err);
    if (volume(geometry->block) > (uint64_t)kernel->block_threads)
        return refuse_block(device, kernel, geometry->block, err);
    if (geometry->shared_bytes > (size_t)kernel->dynamic_shared_bytes)
        return refuse_shared(device, kernel, geometry->shared_bytes, err);
    return cudaSuccess;
}

cudaError_t limits_check_cooperative(const DeviceLimits *device, const KernelLimits *kernel,
                                     const Geometry *geometry, int resident_blocks, Error *err) {
    int fit = resident_blocks * device->multiprocessors;
    if (volume(geometry->grid) <= (uint64_t)fit)
        return cudaSuccess;
    return refuse(cudaErrorCooperativeLaunchTooLarge, kernel,
                  g_strdup_printf("a cooperative grid runs all at once, and %" PRIu64
                                  " blocks is over %d multiprocessors x %d blocks each; "
                                  "%d blocks would fit",
                                  volume(geometry->grid), device->multiprocessors, resident_blocks,
                                  fit),
                  err);
}
