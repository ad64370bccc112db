#include "runtime/device/gpu/gpu.h"

#include "runtime/device/gpu/operations.h"

static void *driver_context(void) {
    return gpu_context(gpu_current());
}

static const char *driver_status_name(int status) {
    const char *name = NULL;
    gpu_driver.cuGetErrorName((CUresult)status, &name);
    return name;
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
        .count = gpu_count,
        .current = gpu_current,
        .select = gpu_select,
        .identify = identify,
        .attribute = attribute,
        .get_limit = get_limit,
        .set_limit = set_limit,
        .synchronize = synchronize,
        .driver_status_name = driver_status_name,
        .driver_context = driver_context,
    };
    cudaError_t status = gpu_start(err);
    if (status)
        return status;
    gpu_driver.cuDriverGetVersion(&gpu.driver_version);
    gpu_add_memory_operations(&gpu);
    gpu_add_stream_operations(&gpu);
    gpu_add_kernel_operations(&gpu);
    gpu_add_graph_operations(&gpu);
    *device = &gpu;
    return cudaSuccess;
}
