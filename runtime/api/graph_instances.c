// The runtime API's calls that make and change an executable graph. libcudart or the device does
// the work, and the checks are told.
#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/graph_checks.h"
#include "runtime/api/graph_constants.h"

// With `parameters`, or else with `flags`.
typedef struct {
    cudaGraphExec_t *instance;
    cudaGraph_t graph;
    unsigned long long flags;
    cudaGraphInstantiateParams *parameters;
} Instantiation;

static cudaError_t make(const void *context) {
    const Instantiation *wanted = context;
    cudaError_t status =
        wanted->parameters
            ? CUDART(cudaGraphInstantiateWithParams, wanted->instance, wanted->graph,
                     wanted->parameters)
            : CUDART(cudaGraphInstantiateWithFlags, wanted->instance, wanted->graph, wanted->flags);
    if (!status)
        graph_checks_note(*wanted->instance, wanted->graph);
    return status;
}

static cudaError_t instantiate(cudaGraphExec_t *instance, cudaGraph_t graph,
                               unsigned long long flags, cudaGraphInstantiateParams *parameters) {
    Instantiation wanted = {instance, graph, flags, parameters};
    return graph_constants_instantiate(instance, graph, (GraphUse){make, &wanted});
}

static cudaError_t instantiate_with(cudaGraphExec_t *instance, cudaGraph_t graph,
                                    cudaGraphInstantiateParams *parameters) {
    cudaStream_t given = parameters->uploadStream;
    if (parameters->flags & cudaGraphInstantiateFlagUpload)
        parameters->uploadStream = call_stream(given);
    cudaError_t status = instantiate(instance, graph, 0, parameters);
    parameters->uploadStream = given;
    return status;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags) {
    return SERVE(instantiate(pGraphExec, graph, flags, NULL));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags) {
    return SERVE(instantiate(pGraphExec, graph, flags, NULL));
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                           cudaGraphInstantiateParams *instantiateParams) {
    return SERVE(instantiateParams ? instantiate_with(pGraphExec, graph, instantiateParams)
                                   : cudaErrorInvalidValue);
}

// Of the whole instance, or of its node `child`.
typedef struct {
    cudaGraphExec_t instance;
    cudaGraph_t graph;
    cudaGraphExecUpdateResultInfo *result;
    bool is_of_child;
    cudaGraphNode_t child;
} Update;

// The checks' own graph cannot have a child replaced.
static cudaError_t apply(const void *context) {
    const Update *change = context;
    cudaError_t status =
        change->is_of_child
            ? CUDART(cudaGraphExecChildGraphNodeSetParams, change->instance, change->child,
                     change->graph)
            : CUDART(cudaGraphExecUpdate, change->instance, change->graph, change->result);
    if (!status && change->is_of_child)
        graph_checks_end_change(change->instance, false);
    else if (!status)
        graph_checks_note(change->instance, change->graph);
    return status;
}

static cudaError_t update(const Update *change) {
    return graph_constants_update(change->instance, change->graph, change->is_of_child,
                                  (GraphUse){apply, change});
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t hGraphExec, cudaGraph_t hGraph,
                                cudaGraphExecUpdateResultInfo *resultInfo) {
    Update change = {hGraphExec, hGraph, .result = resultInfo};
    return SERVE(update(&change));
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                                 cudaGraph_t childGraph) {
    Update change = {hGraphExec, childGraph, .is_of_child = true, .child = node};
    return SERVE(update(&change));
}

static cudaError_t destroy(cudaGraphExec_t instance) {
    graph_checks_forget(instance);
    graph_constants_forget(instance);
    return CUDART(cudaGraphExecDestroy, instance);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    return SERVE(destroy(graphExec));
}

static cudaError_t enable(cudaGraphExec_t instance, cudaGraphNode_t node, unsigned is_enabled) {
    cudaError_t status = CUDART(cudaGraphNodeSetEnabled, instance, node, is_enabled);
    if (!status)
        graph_checks_enable(instance, node, is_enabled);
    return status;
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                    unsigned int isEnabled) {
    return SERVE(enable(hGraphExec, hNode, isEnabled));
}

// cudaGraphExec##name, which cudaGraph##name then repeats on the checks' own graph. The node is to
// write at `destination`, or else that is NULL.
#define MIRRORED(name, destination, instance, node, ...)                                           \
    cudaError_t status = SERVE(graph_constants_check_write(instance, destination)                  \
                                   ? cudaErrorNotSupported                                         \
                                   : CUDART(cudaGraphExec##name, instance, node, __VA_ARGS__));    \
    cudaGraphNode_t own = status ? NULL : graph_checks_begin_change(instance, node);               \
    if (!status)                                                                                   \
        graph_checks_end_change(instance, own && !CUDART(cudaGraph##name, own, __VA_ARGS__));      \
    return status

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const struct cudaMemcpy3DParms *pNodeParams) {
    MIRRORED(MemcpyNodeSetParams, pNodeParams ? pNodeParams->dstPtr.ptr : NULL, hGraphExec, node,
             pNodeParams);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                               void *dst, const void *src, size_t count,
                                               enum cudaMemcpyKind kind) {
    MIRRORED(MemcpyNodeSetParams1D, dst, hGraphExec, node, dst, src, count, kind);
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const struct cudaMemsetParams *pNodeParams) {
    MIRRORED(MemsetNodeSetParams, pNodeParams ? pNodeParams->dst : NULL, hGraphExec, node,
             pNodeParams);
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                           const struct cudaHostNodeParams *pNodeParams) {
    MIRRORED(HostNodeSetParams, NULL, hGraphExec, node, pNodeParams);
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                                 cudaEvent_t event) {
    MIRRORED(EventRecordNodeSetEvent, NULL, hGraphExec, hNode, event);
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                               cudaEvent_t event) {
    MIRRORED(EventWaitNodeSetEvent, NULL, hGraphExec, hNode, event);
}

cudaError_t cudaGraphExecExternalSemaphoresSignalNodeSetParams(
    cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
    const struct cudaExternalSemaphoreSignalNodeParams *nodeParams) {
    MIRRORED(ExternalSemaphoresSignalNodeSetParams, NULL, hGraphExec, hNode, nodeParams);
}

cudaError_t cudaGraphExecExternalSemaphoresWaitNodeSetParams(
    cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
    const struct cudaExternalSemaphoreWaitNodeParams *nodeParams) {
    MIRRORED(ExternalSemaphoresWaitNodeSetParams, NULL, hGraphExec, hNode, nodeParams);
}
