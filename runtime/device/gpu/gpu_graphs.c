// The kernel nodes of the GPU's graphs. The runtime's graphs and nodes are the driver's own.
#include "runtime/device/gpu/operations.h"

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
