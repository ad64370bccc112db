// The GPUs' primary contexts, and which is current on each thread.
#include "runtime/device/gpu/operations.h"

// The driver overwrites old output silently when this fills, and it cannot grow after a launch.
enum { PRINTF_BUFFER_BYTES = 64 << 20 };

static struct {
    int device_count;
    _Atomic(CUcontext) contexts[DEVICE_MAX_COUNT]; // NULL until it is first used.
    GMutex context_lock;
} gpus;
static _Thread_local int current_ordinal;
static _Thread_local CUresult entry_status;

// The context keeps the default way of waiting, which is what cudart gives a program.
static CUresult create_context(int ordinal) {
    CUdevice device = 0;
    CUcontext context = NULL;
    CUresult status = gpu_driver.cuDeviceGet(&device, ordinal);
    if (!status)
        status = gpu_driver.cuDevicePrimaryCtxRetain(&context, device);
    if (!status)
        status = gpu_driver.cuCtxSetCurrent(context);
    if (status)
        return status;
    // Refused only if a library has launched already; get_limit then tells the size that holds.
    gpu_driver.cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, PRINTF_BUFFER_BYTES);
    gpus.contexts[ordinal] = context;
    return CUDA_SUCCESS;
}

static CUresult enter(int ordinal) {
    CUresult status = CUDA_SUCCESS;
    if (!gpus.contexts[ordinal]) {
        g_mutex_lock(&gpus.context_lock);
        if (!gpus.contexts[ordinal])
            status = create_context(ordinal);
        g_mutex_unlock(&gpus.context_lock);
    }
    return status ? status : gpu_driver.cuCtxSetCurrent(gpus.contexts[ordinal]);
}

bool gpu_enter(void) {
    entry_status = enter(current_ordinal);
    return entry_status == CUDA_SUCCESS;
}

cudaError_t gpu_entry_failure(void) {
    return (cudaError_t)entry_status;
}

CUcontext gpu_context(int ordinal) {
    if (!gpus.contexts[ordinal] && enter(ordinal) == CUDA_SUCCESS)
        enter(current_ordinal);
    return gpus.contexts[ordinal];
}

int gpu_count(void) {
    return gpus.device_count;
}

int gpu_current(void) {
    return current_ordinal;
}

cudaError_t gpu_select(int ordinal) {
    if (ordinal < 0 || ordinal >= gpus.device_count)
        return cudaErrorInvalidDevice;
    CUresult status = enter(ordinal);
    if (!status)
        current_ordinal = ordinal;
    return (cudaError_t)status;
}

cudaError_t gpu_start(Error *err) {
    cudaError_t status = driver_load(&gpus.device_count, err);
    gpus.device_count = MIN(gpus.device_count, DEVICE_MAX_COUNT);
    return status;
}
