// The runtime API's calls that make and change an executable graph. libcudart does the work, and
// the checks are told.
#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/graph_checks.h"

static cudaError_t note(cudaError_t status, const cudaGraphExec_t *instance, cudaGraph_t graph) {
    if (!status)
        graph_checks_note(*instance, graph);
    return status;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags) {
    return SERVE_ON_GPU(
        note(CUDART(cudaGraphInstantiate, pGraphExec, graph, flags), pGraphExec, graph));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags) {
    return SERVE_ON_GPU(
        note(CUDART(cudaGraphInstantiateWithFlags, pGraphExec, graph, flags), pGraphExec, graph));
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                           cudaGraphInstantiateParams *instantiateParams) {
    return SERVE_ON_GPU(
        note(CUDART(cudaGraphInstantiateWithParams, pGraphExec, graph, instantiateParams),
             pGraphExec, graph));
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t hGraphExec, cudaGraph_t hGraph,
                                cudaGraphExecUpdateResultInfo *resultInfo) {
    return SERVE_ON_GPU(
        note(CUDART(cudaGraphExecUpdate, hGraphExec, hGraph, resultInfo), &hGraphExec, hGraph));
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

// A graph's own child cannot be replaced.
cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                                 cudaGraph_t childGraph) {
    cudaError_t status =
        SERVE_ON_GPU(CUDART(cudaGraphExecChildGraphNodeSetParams, hGraphExec, node, childGraph));
    if (!status)
        graph_checks_end_change(hGraphExec, false);
    return status;
}
