#include "runtime/device/gpu/gpu.h"

#include <stdatomic.h>

#include "runtime/device/gpu/operations.h"

// The driver overwrites old output silently when this fills, and it cannot grow after a launch.
enum { PRINTF_BUFFER_BYTES = 64 << 20 };

static int device_count;
static _Atomic(CUcontext) *contexts; // One for each device; NULL until it is first used.
static GMutex context_lock;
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
    contexts[ordinal] = context;
    return CUDA_SUCCESS;
}

static CUresult enter(int ordinal) {
    CUresult status = CUDA_SUCCESS;
    if (!contexts[ordinal]) {
        g_mutex_lock(&context_lock);
        if (!contexts[ordinal])
            status = create_context(ordinal);
        g_mutex_unlock(&context_lock);
    }
    return status ? status : gpu_driver.cuCtxSetCurrent(contexts[ordinal]);
}

bool gpu_enter(void) {
    entry_status = enter(current_ordinal);
    return entry_status == CUDA_SUCCESS;
}

cudaError_t gpu_entry_failure(void) {
    return (cudaError_t)entry_status;
}

CUcontext gpu_context(int ordinal) {
    if (!contexts[ordinal] && enter(ordinal) == CUDA_SUCCESS)
        enter(current_ordinal);
    return contexts[ordinal];
}

static void *driver_context(void) {
    return gpu_context(current_ordinal);
}

static const char *driver_status_name(int status) {
    const char *name = NULL;
    gpu_driver.cuGetErrorName((CUresult)status, &name);
    return name;
}

static int count(void) {
    return device_count;
}

static int current(void) {
    return current_ordinal;
}

static cudaError_t select_device(int ordinal) {
    if (ordinal < 0 || ordinal >= device_count)
        return cudaErrorInvalidDevice;
    CUresult status = enter(ordinal);
    if (!status)
        current_ordinal = ordinal;
    return (cudaError_t)status;
}

static cudaError_t attribute(int ordinal, enum cudaDeviceAttr which, int *value) {
    CUdevice device = 0;
    CUresult status = gpu_driver.cuDeviceGet(&device, ordinal);
    if (!status)
        status = gpu_driver.cuDeviceGetAttribute(value, (CUdevice_attribute)which, device);
    return (cudaError_t)status;
}

static cudaError_t identify(int ordinal, DeviceIdentity *identity) {
    CUdevice device = 0;
    CUresult status = gpu_driver.cuDeviceGet(&device, ordinal);
    if (!status)
        status = gpu_driver.cuDeviceGetName(identity->name, sizeof identity->name, device);
    if (!status)
        status = gpu_driver.cuDeviceGetUuid(&identity->uuid, device);
    if (!status)
        status = gpu_driver.cuDeviceTotalMem(&identity->memory_bytes, device);
    if (status)
        return (cudaError_t)status;
    int major = 0, minor = 0;
    cudaError_t result = attribute(ordinal, cudaDevAttrComputeCapabilityMajor, &major);
    if (!result)
        result = attribute(ordinal, cudaDevAttrComputeCapabilityMinor, &minor);
    identity->arch = 10 * major + minor;
    return result;
}

static cudaError_t get_limit(enum cudaLimit limit, size_t *value) {
    return IN_CONTEXT(cuCtxGetLimit(value, (CUlimit)limit));
}

static cudaError_t set_limit(enum cudaLimit limit, size_t value) {
    return IN_CONTEXT(cuCtxSetLimit((CUlimit)limit, value));
}

static cudaError_t synchronize(void) {
    return IN_CONTEXT(cuCtxSynchronize());
}

cudaError_t gpu_open(const Device **device, Error *err) {
    static Device gpu = {
        .kind = "GPU",
        .runs_nvidia_libraries = true,
        .error_text = driver_error_text,
        .count = count,
        .current = current,
        .select = select_device,
        .identify = identify,
        .attribute = attribute,
        .get_limit = get_limit,
        .set_limit = set_limit,
        .synchronize = synchronize,
        .driver_status_name = driver_status_name,
        .driver_context = driver_context,
    };
    cudaError_t status = driver_load(&device_count, err);
    if (status)
        return status;
    device_count = MIN(device_count, DEVICE_MAX_COUNT);
    contexts = g_malloc0_n((size_t)device_count, sizeof *contexts);
    gpu_add_memory_operations(&gpu);
    gpu_add_stream_operations(&gpu);
    gpu_add_kernel_operations(&gpu);
    gpu_add_graph_operations(&gpu);
    *device = &gpu;
    return cudaSuccess;
}
