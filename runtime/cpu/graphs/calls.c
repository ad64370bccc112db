#include "runtime/cpu/graphs/calls.h"

#include <cuda_runtime_api.h>
#include <string.h>

#include "runtime/cpu/graphs/capture.h"
#include "runtime/cpu/graphs/executable.h"
#include "runtime/cpu/graphs/graph_memory.h"

// Every edge is an ordinary one here, which keeps the promises of all other kinds.
#if CUDART_VERSION >= 12030
typedef cudaGraphEdgeData EdgeData;
#else
typedef uint64_t EdgeData;
#endif

static cudaError_t valid_if(bool is_valid) {
    return is_valid ? cudaSuccess : cudaErrorInvalidValue;
}

// Graphs

static cudaError_t create(Graph **graph, unsigned flags) {
    LOCK_GRAPHS();
    if (!graph || flags)
        return cudaErrorInvalidValue;
    *graph = graph_new();
    return cudaSuccess;
}

static cudaError_t destroy(Graph *graph) {
    LOCK_GRAPHS();
    if (!graph_exists(graph) || graph->is_held)
        return cudaErrorInvalidValue;
    graph_free(graph);
    return cudaSuccess;
}

static cudaError_t clone_graph(Graph **clone, Graph *graph) {
    LOCK_GRAPHS();
    if (!clone || !graph_exists(graph))
        return cudaErrorInvalidValue;
    if (graph_has_memory_nodes(graph))
        return cudaErrorNotSupported;
    *clone = graph_clone(graph);
    return cudaSuccess;
}

static cudaError_t find_in_clone(Node **found, Node *original, Graph *clone) {
    LOCK_GRAPHS();
    return valid_if(found && graph_node_exists(original) && graph_exists(clone) &&
                    (*found = graph_find_clone(clone, original, false)));
}

// Lists. Without room for the nodes, a call gives their count.

static cudaError_t give_list(const GPtrArray *list, Node **nodes, EdgeData *edges, size_t *count) {
    if (!count)
        return cudaErrorInvalidValue;
    for (size_t i = 0; nodes && i < *count; i++)
        nodes[i] = i < list->len ? list->pdata[i] : NULL;
    if (nodes && edges)
        memset(edges, 0, *count * sizeof *edges);
    *count = nodes ? MIN(*count, list->len) : list->len;
    return cudaSuccess;
}

static cudaError_t get_nodes(Graph *graph, Node **nodes, size_t *count) {
    LOCK_GRAPHS();
    return graph_exists(graph) ? give_list(graph->nodes, nodes, NULL, count)
                               : cudaErrorInvalidValue;
}

static cudaError_t get_roots(Graph *graph, Node **nodes, size_t *count) {
    LOCK_GRAPHS();
    if (!graph_exists(graph))
        return cudaErrorInvalidValue;
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    for (guint i = 0; i < graph->nodes->len; i++)
        if (!((const Node *)graph->nodes->pdata[i])->before->len)
            g_ptr_array_add(roots, graph->nodes->pdata[i]);
    return give_list(roots, nodes, NULL, count);
}

static cudaError_t get_edges(Graph *graph, Node **from, Node **to, EdgeData *edges, size_t *count) {
    LOCK_GRAPHS();
    if (!graph_exists(graph) || !count || !from != !to)
        return cudaErrorInvalidValue;
    g_autoptr(GPtrArray) starts = g_ptr_array_new();
    g_autoptr(GPtrArray) ends = g_ptr_array_new();
    for (guint i = 0; i < graph->nodes->len; i++) {
        Node *node = graph->nodes->pdata[i];
        g_ptr_array_extend(starts, node->before, NULL, NULL);
        while (ends->len < starts->len)
            g_ptr_array_add(ends, node);
    }
    give_list(starts, from, NULL, &(size_t){*count});
    return give_list(ends, to, edges, count);
}

static cudaError_t get_before(Node *node, Node **nodes, EdgeData *edges, size_t *count) {
    LOCK_GRAPHS();
    return graph_node_exists(node) ? give_list(node->before, nodes, edges, count)
                                   : cudaErrorInvalidValue;
}

static cudaError_t get_after(Node *node, Node **nodes, EdgeData *edges, size_t *count) {
    LOCK_GRAPHS();
    return graph_node_exists(node) ? give_list(node->after, nodes, edges, count)
                                   : cudaErrorInvalidValue;
}

// Edges

static cudaError_t change_edges(cudaError_t (*change)(Graph *, Node *, Node *), Graph *graph,
                                Node *const *from, Node *const *to, size_t count) {
    LOCK_GRAPHS();
    cudaError_t status =
        valid_if(graph_has_nodes(graph, from, count) && graph_has_nodes(graph, to, count));
    for (size_t i = 0; !status && i < count; i++)
        status = change(graph, from[i], to[i]);
    return status;
}

static cudaError_t add_edges(Graph *graph, Node *const *from, Node *const *to,
                             const EdgeData *edges G_GNUC_UNUSED, size_t count) {
    return change_edges(graph_add_edge, graph, from, to, count);
}

static cudaError_t remove_edges(Graph *graph, Node *const *from, Node *const *to,
                                const EdgeData *edges G_GNUC_UNUSED, size_t count) {
    return change_edges(graph_remove_edge, graph, from, to, count);
}

// Nodes of any type

static cudaError_t add_any(Node **node, Graph *graph, Node *const *before,
                           const EdgeData *edges G_GNUC_UNUSED, size_t count,
                           NodeParameters *given) {
    LOCK_GRAPHS();
    if (!node || !given)
        return cudaErrorInvalidValue;
    cudaError_t status = graph_add_node(graph, before, count, given, NULL, node);
    if (!status && given->type == cudaGraphNodeTypeMemAlloc)
        given->alloc.dptr = (*node)->action->does.alloc.dptr;
    return status;
}

static cudaError_t set_any(Node *node, NodeParameters *given) {
    LOCK_GRAPHS();
    return graph_change_node(node, given, NULL);
}

// Fails unless the node is of that `type`, and there is a place `out` for the answer.
static cudaError_t get_any(Node *node, enum cudaGraphNodeType type, const void *out,
                           NodeParameters *does) {
    LOCK_GRAPHS();
    if (!out || !graph_node_exists(node) || node->action->does.type != type)
        return cudaErrorInvalidValue;
    *does = node->action->does;
    if (node->child)
        does->graph.graph = node->child;
    return cudaSuccess;
}

static cudaError_t get_type(Node *node, enum cudaGraphNodeType *type) {
    LOCK_GRAPHS();
    if (!type || !graph_node_exists(node))
        return cudaErrorInvalidValue;
    *type = node->action->does.type;
    return cudaSuccess;
}

static cudaError_t destroy_node(Node *node) {
    LOCK_GRAPHS();
    return graph_remove_node(node);
}

// Nodes of one type. Each call's parameters become those of a node of any type, or NULL.

#define NODE(type, ...) (&(NodeParameters){cudaGraphNodeType##type, __VA_ARGS__})
#define COPY(given) ((given) ? NODE(Memcpy, .memcpy.copyParams = *(given)) : NULL)
#define FILL(given)                                                                                \
    ((given) ? NODE(Memset, .memset = {(given)->dst, (given)->pitch, (given)->value,               \
                                       (given)->elementSize, (given)->width, (given)->height})     \
             : NULL)
#define HOST(given) ((given) ? NODE(Host, .host = {(given)->fn, (given)->userData}) : NULL)
#define CHILD(given) NODE(Graph, .graph.graph = (given))
#define RECORD(given) NODE(EventRecord, .eventRecord.event = (given))
#define WAIT(given) NODE(WaitEvent, .eventWait.event = (given))
#define FREE(given) NODE(MemFree, .free.dptr = (given))

// clang-format off
#define DEFINE_ADD(name, Type, CONVERT)                                                            \
    static cudaError_t name(Node **node, Graph *graph, Node *const *before, size_t count,          \
                            Type given) {                                                          \
        return add_any(node, graph, before, NULL, count, CONVERT(given));                          \
    }
#define DEFINE_SET(name, Type, CONVERT)                                                            \
    static cudaError_t name(Node *node, Type given) {                                              \
        return set_any(node, CONVERT(given));                                                      \
    }
#define DEFINE_CHANGE(name, Type, CONVERT)                                                         \
    static cudaError_t name(Executable *executable, Node *node, Type given) {                      \
        return executable_change_node(executable, node, CONVERT(given));                           \
    }
#define DEFINE_ALL(name, Type, CONVERT)                                                            \
    DEFINE_ADD(add_##name, Type, CONVERT)                                                          \
    DEFINE_SET(set_##name, Type, CONVERT)                                                          \
    DEFINE_CHANGE(change_##name, Type, CONVERT)
// The answer may read `does`.
#define DEFINE_GET(name, type, Pointer, Type, ...)                                                 \
    static cudaError_t name(Node *node, Pointer out) {                                             \
        NodeParameters does;                                                                       \
        cudaError_t status = get_any(node, cudaGraphNodeType##type, out, &does);                   \
        if (!status)                                                                               \
            *(Type *)out = __VA_ARGS__;                                                            \
        return status;                                                                             \
    }

typedef struct cudaMemcpy3DParms Copy;
typedef struct cudaMemsetParams Fill;
typedef struct cudaHostNodeParams Host;
typedef struct cudaMemAllocNodeParams Allocate;

DEFINE_ALL(copy, const Copy *, COPY)
DEFINE_ALL(fill, const Fill *, FILL)
DEFINE_ALL(host, const Host *, HOST)
DEFINE_ALL(record, cudaEvent_t, RECORD)
DEFINE_ALL(wait, cudaEvent_t, WAIT)
DEFINE_ADD(add_child, Graph *, CHILD)
DEFINE_CHANGE(change_child, Graph *, CHILD)
DEFINE_ADD(add_free, void *, FREE)

DEFINE_GET(get_copy, Memcpy, Copy *, Copy, does.memcpy.copyParams)
DEFINE_GET(get_fill, Memset, Fill *, Fill,
           (Fill){does.memset.dst, does.memset.pitch, does.memset.value, does.memset.elementSize,
                  does.memset.width, does.memset.height})
DEFINE_GET(get_host, Host, Host *, Host, (Host){does.host.fn, does.host.userData})
DEFINE_GET(get_record, EventRecord, cudaEvent_t *, cudaEvent_t, does.eventRecord.event)
DEFINE_GET(get_wait, WaitEvent, cudaEvent_t *, cudaEvent_t, does.eventWait.event)
DEFINE_GET(get_child, Graph, Graph **, Graph *, does.graph.graph)
DEFINE_GET(get_allocation, MemAlloc, Allocate *, Allocate,
           (Allocate){does.alloc.poolProps, NULL, 0, does.alloc.bytesize, does.alloc.dptr})
DEFINE_GET(get_free, MemFree, void *, void *, does.free.dptr)
// clang-format on

static cudaError_t add_empty(Node **node, Graph *graph, Node *const *before, size_t count) {
    return add_any(node, graph, before, NULL, count, NODE(Empty, .reserved1 = {0}));
}

static cudaError_t add_allocation(Node **node, Graph *graph, Node *const *before, size_t count,
                                  Allocate *given) {
    if (!given)
        return cudaErrorInvalidValue;
    NodeParameters *any =
        NODE(MemAlloc, .alloc = {.poolProps = given->poolProps, .bytesize = given->bytesize});
    cudaError_t status = add_any(node, graph, before, NULL, count, any);
    given->dptr = any->alloc.dptr;
    return status;
}

static cudaError_t add_row(Node **node, Graph *graph, Node *const *before, size_t count, void *to,
                           const void *from, size_t bytes, enum cudaMemcpyKind kind) {
    NodeParameters copy = action_describe_copy(to, bytes, from, bytes, bytes, 1, kind);
    return add_any(node, graph, before, NULL, count, &copy);
}

static cudaError_t set_row(Node *node, void *to, const void *from, size_t bytes,
                           enum cudaMemcpyKind kind) {
    NodeParameters copy = action_describe_copy(to, bytes, from, bytes, bytes, 1, kind);
    return set_any(node, &copy);
}

static cudaError_t change_row(Executable *executable, Node *node, void *to, const void *from,
                              size_t bytes, enum cudaMemcpyKind kind) {
    NodeParameters copy = action_describe_copy(to, bytes, from, bytes, bytes, 1, kind);
    return executable_change_node(executable, node, &copy);
}

// A kernel's attributes

static bool is_kernel(const Node *node) {
    return graph_node_exists(node) && node->action->does.type == cudaGraphNodeTypeKernel;
}

static cudaError_t get_attribute(Node *node, cudaLaunchAttributeID id,
                                 cudaLaunchAttributeValue *value) {
    LOCK_GRAPHS();
    if (!value || !is_kernel(node))
        return cudaErrorInvalidValue;
    *value = action_attribute(node->action, id);
    return cudaSuccess;
}

static cudaError_t set_attribute(Node *node, cudaLaunchAttributeID id,
                                 const cudaLaunchAttributeValue *value) {
    LOCK_GRAPHS();
    if (!value || !is_kernel(node))
        return cudaErrorInvalidValue;
    g_autoptr(GArray) attributes = g_array_copy(node->action->attributes);
    g_array_append_vals(attributes, &(cudaLaunchAttribute){id, .val = *value}, 1);
    return graph_change_node(node, &node->action->does, attributes);
}

// Captures

static cudaError_t begin(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return capture_begin(stream, NULL, NULL, 0, mode);
}

#if CUDART_VERSION >= 12030
static cudaError_t begin_into(cudaStream_t stream, Graph *graph, Node *const *before,
                              const EdgeData *edges G_GNUC_UNUSED, size_t count,
                              enum cudaStreamCaptureMode mode) {
    return graph ? capture_begin(stream, graph, before, count, mode) : cudaErrorInvalidValue;
}
#endif

static cudaError_t get_capture(cudaStream_t stream, enum cudaStreamCaptureStatus *state,
                               unsigned long long *id, Graph **graph, Node *const **last_nodes,
                               const EdgeData **edges, size_t *count) {
    static GArray *ordinary_edges;
    LOCK_GRAPHS();
    CaptureFacts facts;
    cudaError_t status = state ? capture_describe(stream, &facts) : cudaErrorInvalidValue;
    if (status || (*state = facts.status) != cudaStreamCaptureStatusActive)
        return status;
    if (id)
        *id = facts.id;
    if (graph)
        *graph = facts.graph;
    if (last_nodes)
        *last_nodes = (Node **)facts.last_nodes->pdata;
    if (count)
        *count = facts.last_nodes->len;
    if (edges) {
        ordinary_edges = ordinary_edges ? ordinary_edges : g_array_new(true, true, sizeof **edges);
        g_array_set_size(ordinary_edges, MAX(ordinary_edges->len, facts.last_nodes->len));
        *edges = (const void *)ordinary_edges->data;
    }
    return cudaSuccess;
}

static cudaError_t set_last_nodes(cudaStream_t stream, Node **nodes,
                                  const EdgeData *edges G_GNUC_UNUSED, size_t count,
                                  unsigned flags) {
    return capture_set_last_nodes(stream, nodes, count, flags);
}

// The runtime hands these on only for what a graph needs.

static cudaError_t record_in_graph(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    return flags == cudaEventRecordExternal ? capture_add(stream, RECORD(event), NULL)
                                            : cudaErrorInvalidValue;
}

static cudaError_t allocate_in_graph(void **address, size_t bytes, cudaStream_t stream) {
    NodeParameters *node = NODE(MemAlloc, .alloc.bytesize = bytes);
    cudaError_t status = bytes ? capture_add(stream, node, NULL) : cudaSuccess;
    *address = node->alloc.dptr;
    return status;
}

static cudaError_t free_in_order(void *address, cudaStream_t stream) {
    return capture_concerns(stream) ? capture_add(stream, FREE(address), NULL)
                                    : graph_memory_free(address, stream);
}

static cudaError_t free_now(void *address) {
    cudaError_t status = valid_if(graph_memory_is_allocated(address));
    if (status || (status = device_if_open()->synchronize()))
        return status;
    return graph_memory_free(address, NULL);
}

// CUDA 12's forms, which have no edge data.
#if CUDART_VERSION < 13000
static cudaError_t old_get_edges(Graph *graph, Node **from, Node **to, size_t *count) {
    return get_edges(graph, from, to, NULL, count);
}

static cudaError_t old_get_before(Node *node, Node **nodes, size_t *count) {
    return get_before(node, nodes, NULL, count);
}

static cudaError_t old_get_after(Node *node, Node **nodes, size_t *count) {
    return get_after(node, nodes, NULL, count);
}

static cudaError_t old_add_edges(Graph *graph, Node *const *from, Node *const *to, size_t count) {
    return add_edges(graph, from, to, NULL, count);
}

static cudaError_t old_remove_edges(Graph *graph, Node *const *from, Node *const *to,
                                    size_t count) {
    return remove_edges(graph, from, to, NULL, count);
}

static cudaError_t old_add_any(Node **node, Graph *graph, Node *const *before, size_t count,
                               NodeParameters *given) {
    return add_any(node, graph, before, NULL, count, given);
}

static cudaError_t old_get_capture(cudaStream_t stream, enum cudaStreamCaptureStatus *state,
                                   unsigned long long *id, Graph **graph, Node *const **last_nodes,
                                   size_t *count) {
    return get_capture(stream, state, id, graph, last_nodes, NULL, count);
}

static cudaError_t old_set_last_nodes(cudaStream_t stream, Node **nodes, size_t count,
                                      unsigned flags) {
    return set_last_nodes(stream, nodes, NULL, count, flags);
}
#endif

// The table. The compiler holds each function to the type in CUDA's header.

// clang-format off
#define ROW(name, function)                                                                        \
    {G_STRINGIFY(name), (RuntimeFunction *)_Generic(&(function), __typeof__(name) *: function)}
#if CUDART_VERSION >= 13000
#define FORMS(name, suffix, function) ROW(name, function)
#elif CUDART_VERSION >= 12030
#define FORMS(name, suffix, function) ROW(name, old_##function), ROW(name##suffix, function)
#else
#define FORMS(name, suffix, function) ROW(name, old_##function)
#endif
// clang-format on

static const struct {
    const char *name;
    RuntimeFunction *function;
} rows[] = {
    ROW(cudaGraphCreate, create),
    ROW(cudaGraphDestroy, destroy),
    ROW(cudaGraphClone, clone_graph),
    ROW(cudaGraphNodeFindInClone, find_in_clone),
    ROW(cudaGraphGetNodes, get_nodes),
    ROW(cudaGraphGetRootNodes, get_roots),
    FORMS(cudaGraphGetEdges, _v2, get_edges),
    FORMS(cudaGraphNodeGetDependencies, _v2, get_before),
    FORMS(cudaGraphNodeGetDependentNodes, _v2, get_after),
    FORMS(cudaGraphAddDependencies, _v2, add_edges),
    FORMS(cudaGraphRemoveDependencies, _v2, remove_edges),

    FORMS(cudaGraphAddNode, _v2, add_any),
    ROW(cudaGraphNodeSetParams, set_any),
    ROW(cudaGraphNodeGetType, get_type),
    ROW(cudaGraphDestroyNode, destroy_node),
    ROW(cudaGraphKernelNodeGetAttribute, get_attribute),
    ROW(cudaGraphKernelNodeSetAttribute, set_attribute),
    ROW(cudaGraphAddEmptyNode, add_empty),
    ROW(cudaGraphAddMemcpyNode, add_copy),
    ROW(cudaGraphAddMemcpyNode1D, add_row),
    ROW(cudaGraphMemcpyNodeGetParams, get_copy),
    ROW(cudaGraphMemcpyNodeSetParams, set_copy),
    ROW(cudaGraphMemcpyNodeSetParams1D, set_row),
    ROW(cudaGraphAddMemsetNode, add_fill),
    ROW(cudaGraphMemsetNodeGetParams, get_fill),
    ROW(cudaGraphMemsetNodeSetParams, set_fill),
    ROW(cudaGraphAddHostNode, add_host),
    ROW(cudaGraphHostNodeGetParams, get_host),
    ROW(cudaGraphHostNodeSetParams, set_host),
    ROW(cudaGraphAddChildGraphNode, add_child),
    ROW(cudaGraphChildGraphNodeGetGraph, get_child),
    ROW(cudaGraphAddEventRecordNode, add_record),
    ROW(cudaGraphEventRecordNodeGetEvent, get_record),
    ROW(cudaGraphEventRecordNodeSetEvent, set_record),
    ROW(cudaGraphAddEventWaitNode, add_wait),
    ROW(cudaGraphEventWaitNodeGetEvent, get_wait),
    ROW(cudaGraphEventWaitNodeSetEvent, set_wait),
    ROW(cudaGraphAddMemAllocNode, add_allocation),
    ROW(cudaGraphMemAllocNodeGetParams, get_allocation),
    ROW(cudaGraphAddMemFreeNode, add_free),
    ROW(cudaGraphMemFreeNodeGetParams, get_free),

    ROW(cudaGraphInstantiateWithFlags, executable_new),
    ROW(cudaGraphInstantiateWithParams, executable_new_with),
    ROW(cudaGraphExecDestroy, executable_free),
    ROW(cudaGraphExecGetFlags, executable_get_flags),
    ROW(cudaGraphUpload, executable_upload),
    ROW(cudaGraphExecUpdate, executable_update),
    ROW(cudaGraphNodeSetEnabled, executable_set_enabled),
    ROW(cudaGraphNodeGetEnabled, executable_get_enabled),
    ROW(cudaGraphExecNodeSetParams, executable_change_node),
    ROW(cudaGraphExecMemcpyNodeSetParams, change_copy),
    ROW(cudaGraphExecMemcpyNodeSetParams1D, change_row),
    ROW(cudaGraphExecMemsetNodeSetParams, change_fill),
    ROW(cudaGraphExecHostNodeSetParams, change_host),
    ROW(cudaGraphExecChildGraphNodeSetParams, change_child),
    ROW(cudaGraphExecEventRecordNodeSetEvent, change_record),
    ROW(cudaGraphExecEventWaitNodeSetEvent, change_wait),

    ROW(cudaStreamBeginCapture, begin),
#if CUDART_VERSION >= 12030
    ROW(cudaStreamBeginCaptureToGraph, begin_into),
#endif
    ROW(cudaStreamEndCapture, capture_end),
    ROW(cudaThreadExchangeStreamCaptureMode, capture_exchange_mode),
    FORMS(cudaStreamGetCaptureInfo, _v3, get_capture),
    FORMS(cudaStreamUpdateCaptureDependencies, _v2, set_last_nodes),
    ROW(cudaEventRecordWithFlags, record_in_graph),
    ROW(cudaMallocAsync, allocate_in_graph),
    ROW(cudaFreeAsync, free_in_order),
    ROW(cudaFree, free_now),
};

RuntimeFunction *calls_find(const char *name) {
    static GHashTable *by_name;
    LOCK_GRAPHS();
    if (!by_name) {
        by_name = g_hash_table_new(g_str_hash, g_str_equal);
        for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
            g_hash_table_insert(by_name, (void *)rows[i].name, (void *)&rows[i].function);
    }
    RuntimeFunction *const *found = g_hash_table_lookup(by_name, name);
    return found ? *found : NULL;
}
