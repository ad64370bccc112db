// The runtime API's calls about a graph's kernel nodes, whose `func` is one of our stubs.
#include "runtime/api/call.h"
#include "runtime/api/foreign.h"
#include "runtime/api/graph_checks.h"
#include "runtime/api/graph_constants.h"
#include "runtime/launch/launch.h"

typedef struct cudaKernelNodeParams Parameters;

static struct {
    GMutex lock;
    // The DeviceKernels that cells have been given as a `func`, for want of a stub.
    GHashTable *funcs;
} noted;

static GMutexLocker *lock_tables(void) {
    GMutexLocker *locker = g_mutex_locker_new(&noted.lock);
    if (!noted.funcs)
        noted.funcs = g_hash_table_new(NULL, NULL);
    return locker;
}

static bool is_device_kernel(const void *func) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    return g_hash_table_contains(noted.funcs, func);
}

static cudaError_t translate(const Parameters *given, Parameters *translated) {
    if (!given)
        return cudaErrorInvalidValue;
    *translated = *given;
    if (is_device_kernel(given->func))
        return cudaSuccess;
    DeviceLaunch launch = {.grid = given->gridDim,
                           .block = given->blockDim,
                           .shared_bytes = given->sharedMemBytes,
                           .arguments = given->kernelParams};
    cudaError_t status = launch_prepare_node(given->func, &launch, call_error());
    if (status)
        return status;
    translated->func = launch.kernel;
    return cudaSuccess;
}

static bool is_foreign(const Parameters *given) {
    return given && !is_device_kernel(given->func) && foreign_is_kernel(given->func);
}

static cudaError_t add_node(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                            size_t after_count, const Parameters *given) {
    if (is_foreign(given))
        return CUDART(cudaGraphAddKernelNode, node, graph, after, after_count, given);
    Parameters parameters;
    cudaError_t status = translate(given, &parameters);
    return status ? status : call_device()->node_add(node, graph, after, after_count, &parameters);
}

// In `instance` alone, unless that is NULL.
static cudaError_t write_node(cudaGraphExec_t instance, cudaGraphNode_t node,
                              const Parameters *given) {
    if (is_foreign(given))
        return instance ? CUDART(cudaGraphExecKernelNodeSetParams, instance, node, given)
                        : CUDART(cudaGraphKernelNodeSetParams, node, given);
    Parameters parameters;
    cudaError_t status = translate(given, &parameters);
    if (!status && instance)
        status = graph_constants_check_kernel(instance, &parameters);
    return status ? status : call_device()->node_set(instance, node, &parameters);
}

static cudaError_t set_node(cudaGraphExec_t instance, cudaGraphNode_t node,
                            const Parameters *given) {
    cudaError_t status = write_node(instance, node, given);
    if (status || !instance)
        return status;
    cudaGraphNode_t own = graph_checks_begin_change(instance, node);
    graph_checks_end_change(instance, own && !write_node(NULL, own, given));
    return cudaSuccess;
}

static cudaError_t get_node(cudaGraphNode_t node, Parameters *parameters) {
    cudaError_t status =
        parameters ? call_device()->node_get(node, parameters) : cudaErrorInvalidValue;
    if (status)
        return status;
    const LoadedKernel *kernel = loaded_kernel_find(parameters->func);
    g_autoptr(GMutexLocker) locker = lock_tables();
    if (kernel && kernel->node_func)
        parameters->func = (void *)kernel->node_func;
    else
        g_hash_table_add(noted.funcs, parameters->func);
    return cudaSuccess;
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                   const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                   const Parameters *pNodeParams) {
    return SERVE(add_node(pGraphNode, graph, pDependencies, numDependencies, pNodeParams));
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, Parameters *pNodeParams) {
    return SERVE(get_node(node, pNodeParams));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const Parameters *pNodeParams) {
    return SERVE(set_node(NULL, node, pNodeParams));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const Parameters *pNodeParams) {
    return SERVE(hGraphExec ? set_node(hGraphExec, node, pNodeParams) : cudaErrorInvalidValue);
}

// The calls that take a node of any type

#if CUDART_VERSION >= 12020
static bool is_kernel(const struct cudaGraphNodeParams *any) {
    return any && any->type == cudaGraphNodeTypeKernel;
}

static const Parameters *kernel_of(const struct cudaGraphNodeParams *any, Parameters *room) {
    const struct cudaKernelNodeParamsV2 *kernel = &any->kernel;
    *room = (Parameters){kernel->func,           kernel->gridDim,      kernel->blockDim,
                         kernel->sharedMemBytes, kernel->kernelParams, kernel->extra};
    return room;
}

// Returns `status`, of adding a node that is no kernel's.
static cudaError_t note_added(cudaError_t status, const cudaGraphNode_t *node G_GNUC_UNUSED,
                              const struct cudaGraphNodeParams *any G_GNUC_UNUSED) {
#if CUDART_VERSION >= 12030
    if (!status && any->type == cudaGraphNodeTypeConditional)
        graph_constants_note_bodies(*node, any->conditional.phGraph_out, any->conditional.size);
#endif
    return status;
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *nodeParams) {
    Parameters room;
    return SERVE(is_kernel(nodeParams) ? set_node(NULL, node, kernel_of(nodeParams, &room))
                                       : CUDART(cudaGraphNodeSetParams, node, nodeParams));
}

static const void *destination_of(const struct cudaGraphNodeParams *any) {
    return !any                                   ? NULL
           : any->type == cudaGraphNodeTypeMemcpy ? any->memcpy.copyParams.dstPtr.ptr
           : any->type == cudaGraphNodeTypeMemset ? any->memset.dst
                                                  : NULL;
}

static cudaError_t set_other_node(cudaGraphExec_t instance, cudaGraphNode_t node,
                                  struct cudaGraphNodeParams *parameters) {
    cudaError_t status = graph_constants_check_write(instance, destination_of(parameters));
    if (status || (status = CUDART(cudaGraphExecNodeSetParams, instance, node, parameters)))
        return status;
    cudaGraphNode_t own = graph_checks_begin_change(instance, node);
    graph_checks_end_change(instance, own && !CUDART(cudaGraphNodeSetParams, own, parameters));
    return cudaSuccess;
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t graphExec, cudaGraphNode_t node,
                                       struct cudaGraphNodeParams *nodeParams) {
    Parameters room;
    return SERVE(graphExec && is_kernel(nodeParams)
                     ? set_node(graphExec, node, kernel_of(nodeParams, &room))
                     : set_other_node(graphExec, node, nodeParams));
}
#endif

#if CUDART_VERSION >= 12030
static cudaError_t add_node_with_edges(cudaGraphNode_t *node, cudaGraph_t graph,
                                       const cudaGraphNode_t *after, const cudaGraphEdgeData *edges,
                                       size_t after_count, const Parameters *given) {
    cudaError_t status =
        add_node(node, graph, edges ? NULL : after, edges ? 0 : after_count, given);
    for (size_t i = 0; edges && !status && i < after_count; i++)
        status = CUDART(NEW_FORM(cudaGraphAddDependencies), graph, &after[i], node, &edges[i], 1);
    return status;
}

cudaError_t NEW_FORM(cudaGraphAddNode)(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                       const cudaGraphNode_t *pDependencies,
                                       const cudaGraphEdgeData *dependencyData,
                                       size_t numDependencies,
                                       struct cudaGraphNodeParams *nodeParams) {
    Parameters room;
    return SERVE(
        is_kernel(nodeParams)
            ? add_node_with_edges(pGraphNode, graph, pDependencies, dependencyData, numDependencies,
                                  kernel_of(nodeParams, &room))
            : note_added(CUDART(NEW_FORM(cudaGraphAddNode), pGraphNode, graph, pDependencies,
                                dependencyData, numDependencies, nodeParams),
                         pGraphNode, nodeParams));
}
#endif

#if CUDART_VERSION >= 12020 && CUDART_VERSION < 13000
cudaError_t cudaGraphAddNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                             const cudaGraphNode_t *pDependencies, size_t numDependencies,
                             struct cudaGraphNodeParams *nodeParams) {
    Parameters room;
    return SERVE(is_kernel(nodeParams)
                     ? add_node(pGraphNode, graph, pDependencies, numDependencies,
                                kernel_of(nodeParams, &room))
                     : note_added(CUDART(cudaGraphAddNode, pGraphNode, graph, pDependencies,
                                         numDependencies, nodeParams),
                                  pGraphNode, nodeParams));
}
#endif
