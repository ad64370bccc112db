// The runtime API's calls that make and change an executable graph. libcudart does the work, and
// the checks are told.
#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/graph_checks.h"
#include "runtime/api/graph_constants.h"

// With `parameters`, or else with `flags`.
static cudaError_t instantiate(cudaGraphExec_t *instance, cudaGraph_t graph,
                               unsigned long long flags, cudaGraphInstantiateParams *parameters) {
    AddedCopies added;
    cudaError_t status = graph_constants_add(graph, false, &added);
    if (!status)
        status = parameters ? CUDART(cudaGraphInstantiateWithParams, instance, graph, parameters)
                            : CUDART(cudaGraphInstantiateWithFlags, instance, graph, flags);
    if (!status)
        graph_checks_note(*instance, graph);
    graph_constants_remove(&added);
    return status;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags) {
    return SERVE_ON_GPU(instantiate(pGraphExec, graph, flags, NULL));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags) {
    return SERVE_ON_GPU(instantiate(pGraphExec, graph, flags, NULL));
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                           cudaGraphInstantiateParams *instantiateParams) {
    return SERVE_ON_GPU(instantiateParams ? instantiate(pGraphExec, graph, 0, instantiateParams)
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
static cudaError_t apply(const Update *change) {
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

// The instance lacks the added copies if it is older than the first queued write to their
// variables. That does no harm unless the graph now writes one.
static cudaError_t update(const Update *change) {
    AddedCopies added;
    cudaError_t status = graph_constants_add(change->graph, change->is_of_child, &added);
    if (!status)
        status = apply(change);
    bool may_do_without = added.nodes->len && !added.writes_variables;
    graph_constants_remove(&added);
    return status && may_do_without ? apply(change) : status;
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t hGraphExec, cudaGraph_t hGraph,
                                cudaGraphExecUpdateResultInfo *resultInfo) {
    Update change = {hGraphExec, hGraph, .result = resultInfo};
    return SERVE_ON_GPU(update(&change));
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                                 cudaGraph_t childGraph) {
    Update change = {hGraphExec, childGraph, .is_of_child = true, .child = node};
    return SERVE_ON_GPU(update(&change));
}

static cudaError_t destroy(cudaGraphExec_t instance) {
    graph_checks_forget(instance);
    return CUDART(cudaGraphExecDestroy, instance);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
    return SERVE_ON_GPU(destroy(graphExec));
}

static cudaError_t enable(cudaGraphExec_t instance, cudaGraphNode_t node, unsigned is_enabled) {
    cudaError_t status = CUDART(cudaGraphNodeSetEnabled, instance, node, is_enabled);
    if (!status)
        graph_checks_enable(instance, node, is_enabled);
    return status;
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                    unsigned int isEnabled) {
    return SERVE_ON_GPU(enable(hGraphExec, hNode, isEnabled));
}

// cudaGraphExec##name, which cudaGraph##name then repeats on the checks' own graph.
#define MIRRORED(name, instance, node, ...)                                                        \
    cudaError_t status = SERVE_ON_GPU(CUDART(cudaGraphExec##name, instance, node, __VA_ARGS__));   \
    cudaGraphNode_t own = status ? NULL : graph_checks_begin_change(instance, node);               \
    if (!status)                                                                                   \
        graph_checks_end_change(instance, own && !CUDART(cudaGraph##name, own, __VA_ARGS__));      \
    return status

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const struct cudaMemcpy3DParms *pNodeParams) {
    MIRRORED(MemcpyNodeSetParams, hGraphExec, node, pNodeParams);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                               void *dst, const void *src, size_t count,
                                               enum cudaMemcpyKind kind) {
    MIRRORED(MemcpyNodeSetParams1D, hGraphExec, node, dst, src, count, kind);
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const struct cudaMemsetParams *pNodeParams) {
    MIRRORED(MemsetNodeSetParams, hGraphExec, node, pNodeParams);
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                           const struct cudaHostNodeParams *pNodeParams) {
    MIRRORED(HostNodeSetParams, hGraphExec, node, pNodeParams);
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                                 cudaEvent_t event) {
    MIRRORED(EventRecordNodeSetEvent, hGraphExec, hNode, event);
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                               cudaEvent_t event) {
    MIRRORED(EventWaitNodeSetEvent, hGraphExec, hNode, event);
}

cudaError_t cudaGraphExecExternalSemaphoresSignalNodeSetParams(
    cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
    const struct cudaExternalSemaphoreSignalNodeParams *nodeParams) {
    MIRRORED(ExternalSemaphoresSignalNodeSetParams, hGraphExec, hNode, nodeParams);
}

cudaError_t cudaGraphExecExternalSemaphoresWaitNodeSetParams(
    cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
    const struct cudaExternalSemaphoreWaitNodeParams *nodeParams) {
    MIRRORED(ExternalSemaphoresWaitNodeSetParams, hGraphExec, hNode, nodeParams);
}
