#include "runtime/api/graph_constants.h"

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/graph_nodes.h"
#include "runtime/launch/loaded_kernel.h"
#include "runtime/launch/node_kernels.h"
#include "runtime/memory/memory.h"

static struct {
    GMutex lock;
    GHashTable *bodies; // From a conditional node to a GArray of cudaGraph_t.
} conditionals;

void graph_constants_note_bodies(cudaGraphNode_t node, const cudaGraph_t *bodies, size_t count) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&conditionals.lock);
    if (!conditionals.bodies)
        conditionals.bodies =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    GArray *copy = g_array_new(false, false, sizeof(cudaGraph_t));
    g_hash_table_insert(conditionals.bodies, node, g_array_append_vals(copy, bodies, (guint)count));
}

#if CUDART_VERSION >= 12030
static GArray *find_bodies(cudaGraphNode_t node) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&conditionals.lock);
    GArray *bodies = conditionals.bodies ? g_hash_table_lookup(conditionals.bodies, node) : NULL;
    return bodies ? g_array_ref(bodies) : NULL;
}
#endif

static cudaError_t add_copies(cudaGraph_t graph, cudaGraphNode_t node, bool is_nested,
                              AddedCopies *added) {
    struct cudaKernelNodeParams given;
    const LoadedKernel *kernel =
        call_device()->node_get(node, &given) ? NULL : loaded_kernel_find(given.func);
    if (!kernel)
        return cudaSuccess;
    g_autoptr(GArray) copies = node_kernels_late_copies(kernel->kernel);
    g_autoptr(GPtrArray) before = copies->len ? graph_nodes_before(node) : NULL;
    if (!before || (!before->len && !is_nested && kernel->device == call_device()->current()))
        return cudaSuccess; // The copies before the graph's launch are in time for a first node.
    g_auto(DeviceVisit) visit = device_visit(kernel->device);
    for (guint i = 0; i < copies->len; i++) {
        ConstantCopy copy = g_array_index(copies, ConstantCopy, i);
        cudaGraphNode_t copier;
        cudaError_t status = CUDART(cudaGraphAddMemcpyNode1D, &copier, graph,
                                    (cudaGraphNode_t *)before->pdata, before->len, (void *)copy.to,
                                    (void *)copy.from, copy.bytes, cudaMemcpyDeviceToDevice);
        if (status)
            return status;
        g_ptr_array_add(added->nodes, copier);
        if (!graph_nodes_add_edge(graph, copier, node))
            return cudaErrorInvalidValue;
    }
    return cudaSuccess;
}

static cudaError_t visit_graph(cudaGraph_t graph, bool is_nested, AddedCopies *added);

static cudaError_t visit_node(cudaGraph_t graph, cudaGraphNode_t node, bool is_nested,
                              AddedCopies *added) {
    enum cudaGraphNodeType type = cudaGraphNodeTypeCount;
    cudaError_t status = cudaSuccess;
    cudaGraph_t child;
    uint64_t destination;
    CUDART(cudaGraphNodeGetType, node, &type);
    if (type == cudaGraphNodeTypeKernel)
        return add_copies(graph, node, is_nested, added);
    if (type == cudaGraphNodeTypeGraph && !CUDART(cudaGraphChildGraphNodeGetGraph, node, &child))
        return visit_graph(child, true, added);
    if (graph_nodes_destination(node, type, &destination)) {
        const Allocation *to = memory_find(destination);
        added->writes_variables |= to && allocation_is_variable(to);
    }
#if CUDART_VERSION >= 12030
    g_autoptr(GArray) bodies = type == cudaGraphNodeTypeConditional ? find_bodies(node) : NULL;
    for (guint i = 0; bodies && !status && i < bodies->len; i++)
        status = visit_graph(g_array_index(bodies, cudaGraph_t, i), true, added);
#endif
    return status;
}

// What is no graph is left for the caller's own call to refuse.
static cudaError_t visit_graph(cudaGraph_t graph, bool is_nested, AddedCopies *added) {
    g_autoptr(GPtrArray) nodes = graph_nodes_list(graph);
    cudaError_t status = cudaSuccess;
    for (guint i = 0; nodes && !status && i < nodes->len; i++)
        status = visit_node(graph, nodes->pdata[i], is_nested, added);
    return status;
}

cudaError_t graph_constants_add(cudaGraph_t graph, bool is_nested, AddedCopies *added) {
    *added = (AddedCopies){.nodes = g_ptr_array_new()};
    return node_kernels_exist() ? visit_graph(graph, is_nested, added) : cudaSuccess;
}

void graph_constants_remove(AddedCopies *added) {
    for (guint i = added->nodes->len; i-- > 0;)
        CUDART(cudaGraphDestroyNode, added->nodes->pdata[i]);
    g_clear_pointer(&added->nodes, g_ptr_array_unref);
}
