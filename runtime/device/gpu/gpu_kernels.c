// The GPU's modules and kernels: a DeviceModule is a CUmodule, and a DeviceKernel a CUfunction.
#include "runtime/device/gpu/operations.h"

#include <string.h>

#include "runtime/device/gpu/cupti.h"

// The cubin, never the PTX: a driver older than the toolkit cannot compile that.
static cudaError_t module_load(const DeviceCode *code, DeviceModule **module,
                               Error *err G_GNUC_UNUSED) {
    if (!code->cubin_path)
        return cudaErrorNoKernelImageForDevice;
    CUmodule loaded = NULL;
    cudaError_t status = IN_CONTEXT(cuModuleLoad(&loaded, code->cubin_path));
    *module = (DeviceModule *)loaded;
    return status;
}

static cudaError_t module_global(DeviceModule *module, const char *symbol, uint64_t *address,
                                 size_t *bytes) {
    CUdeviceptr found = 0;
    cudaError_t status = IN_CONTEXT(cuModuleGetGlobal(&found, bytes, (CUmodule)module, symbol));
    *address = found;
    return status;
}

static cudaError_t module_kernel(DeviceModule *module, const char *symbol, DeviceKernel **kernel) {
    CUfunction found = NULL;
    cudaError_t status = IN_CONTEXT(cuModuleGetFunction(&found, (CUmodule)module, symbol));
    *kernel = (DeviceKernel *)found;
    cupti_note_own_kernel(symbol);
    return status ? status : (cudaError_t)gpu_driver.cuFuncLoad(found);
}

#define MEMBER_AT(name)                                                                            \
    offsetof(struct cudaFuncAttributes, name), sizeof((struct cudaFuncAttributes *)0)->name

static const struct {
    size_t offset, size;
    CUfunction_attribute attribute;
} attribute_fields[] = {
    {MEMBER_AT(sharedSizeBytes), CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES},
    {MEMBER_AT(constSizeBytes), CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES},
    {MEMBER_AT(localSizeBytes), CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES},
    {MEMBER_AT(maxThreadsPerBlock), CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
    {MEMBER_AT(numRegs), CU_FUNC_ATTRIBUTE_NUM_REGS},
    {MEMBER_AT(ptxVersion), CU_FUNC_ATTRIBUTE_PTX_VERSION},
    {MEMBER_AT(binaryVersion), CU_FUNC_ATTRIBUTE_BINARY_VERSION},
    {MEMBER_AT(cacheModeCA), CU_FUNC_ATTRIBUTE_CACHE_MODE_CA},
    {MEMBER_AT(maxDynamicSharedSizeBytes), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
    {MEMBER_AT(preferredShmemCarveout), CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT},
    {MEMBER_AT(clusterDimMustBeSet), CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET},
    {MEMBER_AT(requiredClusterWidth), CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH},
    {MEMBER_AT(requiredClusterHeight), CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT},
    {MEMBER_AT(requiredClusterDepth), CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH},
    {MEMBER_AT(clusterSchedulingPolicyPreference),
     CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE},
    {MEMBER_AT(nonPortableClusterSizeAllowed), CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED},
};

static cudaError_t kernel_attributes(DeviceKernel *kernel, struct cudaFuncAttributes *attributes) {
    *attributes = (struct cudaFuncAttributes){0};
    for (size_t i = 0; i < G_N_ELEMENTS(attribute_fields); i++) {
        int value = 0;
        cudaError_t status = IN_CONTEXT(
            cuFuncGetAttribute(&value, attribute_fields[i].attribute, (CUfunction)kernel));
        if (status)
            return status;
        size_t wide = (size_t)value, size = attribute_fields[i].size;
        memcpy((char *)attributes + attribute_fields[i].offset,
               size == sizeof wide ? (void *)&wide : (void *)&value, size);
    }
    return cudaSuccess;
}

static cudaError_t kernel_set_attribute(DeviceKernel *kernel, enum cudaFuncAttribute attribute,
                                        int value) {
    return IN_CONTEXT(
        cuFuncSetAttribute((CUfunction)kernel, (CUfunction_attribute)attribute, value));
}

static cudaError_t kernel_parameter(DeviceKernel *kernel, size_t index, size_t *offset,
                                    size_t *bytes) {
    return IN_CONTEXT(cuFuncGetParamInfo((CUfunction)kernel, index, offset, bytes));
}

static cudaError_t kernel_occupancy(DeviceKernel *kernel, int block_threads, size_t shared_bytes,
                                    int *blocks_per_multiprocessor) {
    return IN_CONTEXT(cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks_per_multiprocessor, (CUfunction)kernel, block_threads, shared_bytes));
}

_Static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute), "the layouts must agree");

// The caller frees its `attrs`.
static CUlaunchConfig configure(const DeviceLaunch *request) {
    unsigned count = request->attribute_count;
    CUlaunchAttribute *attributes = g_new0(CUlaunchAttribute, count + 1);
    if (count)
        memcpy(attributes, request->attributes, count * sizeof *attributes);
    if (request->cooperative)
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    return (CUlaunchConfig){
        .gridDimX = request->grid.x,
        .gridDimY = request->grid.y,
        .gridDimZ = request->grid.z,
        .blockDimX = request->block.x,
        .blockDimY = request->block.y,
        .blockDimZ = request->block.z,
        .sharedMemBytes = (unsigned)request->shared_bytes,
        .hStream = request->stream,
        .attrs = attributes,
        .numAttrs = count,
    };
}

static cudaError_t largest_cluster(const DeviceLaunch *request, int *blocks) {
    CUlaunchConfig config = configure(request);
    cudaError_t status = IN_CONTEXT(
        cuOccupancyMaxPotentialClusterSize(blocks, (CUfunction)request->kernel, &config));
    g_free(config.attrs);
    return status;
}

static cudaError_t resident_clusters(const DeviceLaunch *request, int *clusters) {
    CUlaunchConfig config = configure(request);
    cudaError_t status =
        IN_CONTEXT(cuOccupancyMaxActiveClusters(clusters, (CUfunction)request->kernel, &config));
    g_free(config.attrs);
    return status;
}

static cudaError_t launch_with_attributes(const DeviceLaunch *request) {
    CUlaunchConfig config = configure(request);
    cudaError_t status = IN_CONTEXT(
        cuLaunchKernelEx(&config, (CUfunction)request->kernel, request->arguments, NULL));
    g_free(config.attrs);
    return status;
}

static cudaError_t launch_in_any_context(const DeviceLaunch *request) {
    dim3 grid = request->grid, block = request->block;
    return (cudaError_t)gpu_driver.cuLaunchKernel(
        (CUfunction)request->kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
        (unsigned)request->shared_bytes, request->stream, request->arguments, NULL);
}

// The right context is nearly always current, and the driver refuses a function in any other.
static cudaError_t launch_plainly(const DeviceLaunch *request) {
    cudaError_t status = launch_in_any_context(request);
    if (status != cudaErrorDeviceUninitialized && status != cudaErrorInvalidResourceHandle &&
        status != cudaErrorContextIsDestroyed)
        return status;
    return gpu_enter() ? launch_in_any_context(request) : gpu_entry_failure();
}

static cudaError_t launch(const DeviceLaunch *request) {
    if (request->graph)
        return IN_CONTEXT(cuGraphLaunch(request->graph, request->stream));
    if (request->shared_bytes > UINT_MAX)
        return cudaErrorInvalidValue;
    if (request->cooperative || request->attribute_count)
        return launch_with_attributes(request);
    return launch_plainly(request);
}

void gpu_add_kernel_operations(Device *device) {
    device->module_load = module_load;
    device->module_global = module_global;
    device->module_kernel = module_kernel;
    device->kernel_attributes = kernel_attributes;
    device->kernel_set_attribute = kernel_set_attribute;
    device->kernel_parameter = kernel_parameter;
    device->kernel_occupancy = kernel_occupancy;
    device->largest_cluster = largest_cluster;
    device->resident_clusters = resident_clusters;
    device->launch = launch;
}

// The kernel nodes of the GPU's graphs. The runtime's graphs and nodes are the driver's own.

static CUDA_KERNEL_NODE_PARAMS for_driver(const struct cudaKernelNodeParams *given) {
    return (CUDA_KERNEL_NODE_PARAMS){
        .func = given->func,
        .gridDimX = given->gridDim.x,
        .gridDimY = given->gridDim.y,
        .gridDimZ = given->gridDim.z,
        .blockDimX = given->blockDim.x,
        .blockDimY = given->blockDim.y,
        .blockDimZ = given->blockDim.z,
        .sharedMemBytes = given->sharedMemBytes,
        .kernelParams = given->kernelParams,
        .extra = given->extra,
    };
}

static cudaError_t node_add(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                            size_t after_count, const struct cudaKernelNodeParams *parameters) {
    CUDA_KERNEL_NODE_PARAMS converted = for_driver(parameters);
    return IN_CONTEXT(cuGraphAddKernelNode(node, graph, after, after_count, &converted));
}

static cudaError_t node_get(cudaGraphNode_t node, struct cudaKernelNodeParams *parameters) {
    CUDA_KERNEL_NODE_PARAMS found = {0};
    cudaError_t status = IN_CONTEXT(cuGraphKernelNodeGetParams(node, &found));
    if (!status)
        *parameters = (struct cudaKernelNodeParams){
            .func = found.func,
            .gridDim = {found.gridDimX, found.gridDimY, found.gridDimZ},
            .blockDim = {found.blockDimX, found.blockDimY, found.blockDimZ},
            .sharedMemBytes = found.sharedMemBytes,
            .kernelParams = found.kernelParams,
            .extra = found.extra,
        };
    return status;
}

static cudaError_t node_set(cudaGraphExec_t instance, cudaGraphNode_t node,
                            const struct cudaKernelNodeParams *parameters) {
    CUDA_KERNEL_NODE_PARAMS converted = for_driver(parameters);
    return instance ? IN_CONTEXT(cuGraphExecKernelNodeSetParams(instance, node, &converted))
                    : IN_CONTEXT(cuGraphKernelNodeSetParams(node, &converted));
}

void gpu_add_graph_operations(Device *device) {
    device->node_add = node_add;
    device->node_get = node_get;
    device->node_set = node_set;
}
