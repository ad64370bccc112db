// The GPUs' primary contexts, and which is current on each thread.
#include "runtime/device/gpu/operations.h"

#include "runtime/base/uplink.h"

// The driver overwrites old output silently when this fills, and it cannot grow after a launch.
enum { PRINTF_BUFFER_BYTES = 64 << 20 };

// How long an earlier worker may take to let go of a GPU that serves one process at a time.
enum { HANDOVER_TRIES = 20, HANDOVER_PAUSE_US = 100000 };

static const char exclusive_notice[] =
    "The GPU is in exclusive-process mode, and another process has it. That may be this notebook, "
    "since a cell with main runs in a process of its own: restart the kernel and run only "
    "programs, or run the statements of main as a cell. An administrator can end the mode with "
    "nvidia-smi -c DEFAULT.";

static struct {
    int device_count;
    _Atomic(CUcontext) contexts[DEVICE_MAX_COUNT]; // NULL until it is first used.
    GMutex context_lock;
    bool has_met_other_process;
} gpus;
static _Thread_local int current_ordinal;
static _Thread_local CUresult entry_status;

static CUresult retain(CUdevice device, CUcontext *context) {
    CUresult status = gpu_driver.cuDevicePrimaryCtxRetain(context, device);
    int mode = CU_COMPUTEMODE_DEFAULT;
    if (status && !gpus.has_met_other_process)
        gpu_driver.cuDeviceGetAttribute(&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, device);
    if (mode != CU_COMPUTEMODE_EXCLUSIVE_PROCESS)
        return status;
    for (int tries = 0; status && tries < HANDOVER_TRIES; tries++) {
        g_usleep(HANDOVER_PAUSE_US);
        status = gpu_driver.cuDevicePrimaryCtxRetain(context, device);
    }
    if ((gpus.has_met_other_process = status != CUDA_SUCCESS))
        uplink_try(&(Ask){ASK_SHOW_TEXT, .show.text = exclusive_notice}, NULL);
    return status;
}

// The context keeps the default way of waiting, which is what cudart gives a program.
static CUresult create_context(int ordinal) {
    CUdevice device = 0;
    CUcontext context = NULL;
    CUresult status = gpu_driver.cuDeviceGet(&device, ordinal);
    if (!status)
        status = retain(device, &context);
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
