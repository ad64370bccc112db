#include "runtime/api/graph_nodes.h"

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"

static GPtrArray *array_of(size_t count) {
    GPtrArray *nodes = g_ptr_array_new();
    g_ptr_array_set_size(nodes, (int)count);
    return nodes;
}

GPtrArray *graph_nodes_list(cudaGraph_t graph) {
    size_t count = 0;
    if (CUDART(cudaGraphGetNodes, graph, NULL, &count))
        return NULL;
    g_autoptr(GPtrArray) nodes = array_of(count);
    if (count && CUDART(cudaGraphGetNodes, graph, (cudaGraphNode_t *)nodes->pdata, &count))
        return NULL;
    return g_steal_pointer(&nodes);
}

// libcudart refuses to list special edges unless it has room for their data.
static cudaError_t get_dependencies(cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count) {
#if CUDART_VERSION >= 12030
    g_autofree cudaGraphEdgeData *edges = g_new0(cudaGraphEdgeData, *count);
    return CUDART(NEW_FORM(cudaGraphNodeGetDependencies), node, nodes, edges, count);
#else
    return CUDART(cudaGraphNodeGetDependencies, node, nodes, count);
#endif
}

GPtrArray *graph_nodes_before(cudaGraphNode_t node) {
    size_t count = 0;
    if (get_dependencies(node, NULL, &count))
        return NULL;
    g_autoptr(GPtrArray) nodes = array_of(count);
    if (count && get_dependencies(node, (cudaGraphNode_t *)nodes->pdata, &count))
        return NULL;
    return g_steal_pointer(&nodes);
}

bool graph_nodes_add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to) {
#if CUDART_VERSION >= 13000
    return !CUDART(cudaGraphAddDependencies, graph, &from, &to, NULL, 1);
#else
    return !CUDART(cudaGraphAddDependencies, graph, &from, &to, 1);
#endif
}

bool graph_nodes_destination(cudaGraphNode_t node, enum cudaGraphNodeType type, uint64_t *address) {
    struct cudaMemcpy3DParms copy = {0};
    struct cudaMemsetParams fill = {0};
    bool is_fill = type == cudaGraphNodeTypeMemset;
    if ((!is_fill && type != cudaGraphNodeTypeMemcpy) ||
        (is_fill ? CUDART(cudaGraphMemsetNodeGetParams, node, &fill)
                 : CUDART(cudaGraphMemcpyNodeGetParams, node, &copy)))
        return false;
    *address = (uint64_t)(is_fill ? fill.dst : copy.dstPtr.ptr);
    return true;
}
