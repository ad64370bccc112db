#include "runtime/cpu/graphs/executable.h"

#include "runtime/cpu/cpu_queue.h"
#include "runtime/cpu/graphs/graph_memory.h"

struct CUgraphExec_st {
    Graph *graph; // Its own clone, whose edges never change.
    GPtrArray *order;
    unsigned long long flags;
    Mark last_launch;
};

static GHashTable *executables; // The set of those that exist, under the graphs' lock.

static bool exists(const Executable *executable) {
    return executables && g_hash_table_contains(executables, executable);
}

static void destroy(void *pointer) {
    Executable *executable = pointer;
    graph_free(executable->graph);
    g_ptr_array_unref(executable->order);
    g_free(executable);
}

cudaError_t executable_new(Executable **made, Graph *graph, unsigned long long flags) {
    LOCK_GRAPHS();
    if (flags & cudaGraphInstantiateFlagDeviceLaunch)
        return cudaErrorNotSupported;
    if (!made || !graph_exists(graph) ||
        flags & ~(unsigned long long)(cudaGraphInstantiateFlagAutoFreeOnLaunch |
                                      cudaGraphInstantiateFlagUseNodePriority))
        return cudaErrorInvalidValue;
    Executable *executable = g_new(Executable, 1);
    *executable = (Executable){graph_clone(graph), g_ptr_array_new(), .flags = flags};
    if (!graph_list_in_order(executable->graph, executable->order)) {
        destroy(executable);
        return cudaErrorInvalidValue;
    }
    if (!executables)
        executables = g_hash_table_new_full(NULL, NULL, destroy, NULL);
    g_hash_table_add(executables, *made = executable);
    return cudaSuccess;
}

cudaError_t executable_new_with(Executable **made, Graph *graph, cudaGraphInstantiateParams *with) {
    cudaError_t status = executable_new(
        made, graph, with->flags & ~(unsigned long long)cudaGraphInstantiateFlagUpload);
    with->errNode_out = NULL;
    with->result_out = status ? cudaGraphInstantiateError : cudaGraphInstantiateSuccess;
    return status;
}

cudaError_t executable_free(Executable *executable) {
    LOCK_GRAPHS();
    return executables && g_hash_table_remove(executables, executable) ? cudaSuccess
                                                                       : cudaErrorInvalidValue;
}

cudaError_t executable_get_flags(Executable *executable, unsigned long long *flags) {
    LOCK_GRAPHS();
    if (!exists(executable) || !flags)
        return cudaErrorInvalidValue;
    *flags = executable->flags;
    return cudaSuccess;
}

// The device has it already.
cudaError_t executable_upload(Executable *executable, cudaStream_t stream) {
    LOCK_GRAPHS();
    return exists(executable) ? cpu_queue_describe(stream, &(StreamFacts){0})
                              : cudaErrorInvalidValue;
}

// Launches

typedef struct {
    Work work;
    GPtrArray *actions;
} LaunchEnd;

static void end_launch(Work *work) {
    g_ptr_array_unref(((LaunchEnd *)work)->actions);
}

static cudaError_t list_actions(const Executable *executable, GPtrArray *actions, Mark *after) {
    LOCK_GRAPHS();
    if (!exists(executable))
        return cudaErrorInvalidValue;
    *after = executable->last_launch;
    for (guint i = 0; i < executable->order->len; i++) {
        const Node *node = executable->order->pdata[i];
        const NodeParameters *does = &node->action->does;
        if (does->type == cudaGraphNodeTypeMemAlloc &&
            !(executable->flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) &&
            graph_memory_is_allocated(does->alloc.dptr))
            return cudaErrorInvalidValue;
        if (!node->is_disabled)
            g_ptr_array_add(actions, action_ref(node->action));
    }
    return cudaSuccess;
}

static cudaError_t queue_end(Executable *executable, GPtrArray *actions, cudaStream_t stream) {
    LaunchEnd end = {{.run = end_launch, .survives_fault = true}, g_ptr_array_ref(actions)};
    Mark mark;
    cudaError_t status = cpu_queue_submit(stream, g_memdup2(&end, sizeof end), &mark);
    LOCK_GRAPHS();
    if (status)
        g_ptr_array_unref(actions);
    else if (exists(executable))
        executable->last_launch = mark;
    return status;
}

// A full queue makes it wait, so it queues without the lock.
cudaError_t executable_launch(Executable *executable, cudaStream_t stream) {
    g_autoptr(GPtrArray) actions = g_ptr_array_new_with_free_func(action_unref);
    Work start = {0};
    cudaError_t status = list_actions(executable, actions, &start.after);
    if (status || (status = cpu_queue_submit(stream, g_memdup2(&start, sizeof start), NULL)))
        return status;
    for (guint i = 0; !status && i < actions->len; i++)
        status = action_queue(actions->pdata[i], stream);
    cudaError_t ending = queue_end(executable, actions, stream);
    return status ? status : ending;
}

// Updates. As in CUDA, the nodes with nothing after them are paired in order, and the rest by the
// order of their edges.

typedef struct {
    GHashTable *others; // From each of the instance's nodes to the graph's.
    GHashTable *taken;  // The set of those.
    GQueue unvisited;   // Of the instance's nodes.
    cudaGraphExecUpdateResultInfo failure;
} Pairing;

static bool fail(Pairing *pairing, enum cudaGraphExecUpdateResult result, Node *node, Node *from) {
    pairing->failure = (cudaGraphExecUpdateResultInfo){result, node, from};
    return false;
}

static bool pair(Pairing *pairing, Node *own, Node *other) {
    const Node *known = g_hash_table_lookup(pairing->others, own);
    if (known || !g_hash_table_add(pairing->taken, other))
        return known == other;
    g_hash_table_insert(pairing->others, own, other);
    g_queue_push_tail(&pairing->unvisited, own);
    return true;
}

static bool pair_exits(Pairing *pairing, const Graph *own, const Graph *other) {
    if (own->nodes->len != other->nodes->len)
        return fail(pairing, cudaGraphExecUpdateErrorTopologyChanged, NULL, NULL);
    for (guint i = 0, j = 0; i < other->nodes->len; i++) {
        Node *exit = other->nodes->pdata[i];
        if (exit->after->len)
            continue;
        while (j < own->nodes->len && ((const Node *)own->nodes->pdata[j])->after->len)
            j++;
        if (j == own->nodes->len || !pair(pairing, own->nodes->pdata[j++], exit))
            return fail(pairing, cudaGraphExecUpdateErrorTopologyChanged, exit, NULL);
    }
    return true;
}

static bool visit(Pairing *pairing, Node *own) {
    Node *other = g_hash_table_lookup(pairing->others, own);
    if (own->before->len != other->before->len || own->after->len != other->after->len)
        return fail(pairing, cudaGraphExecUpdateErrorTopologyChanged, other, NULL);
    for (guint i = 0; i < own->before->len; i++)
        if (!pair(pairing, own->before->pdata[i], other->before->pdata[i]))
            return fail(pairing, cudaGraphExecUpdateErrorTopologyChanged, other,
                        other->before->pdata[i]);
    enum cudaGraphNodeType type = own->action->does.type;
    if (type != other->action->does.type)
        return fail(pairing, cudaGraphExecUpdateErrorNodeTypeChanged, other, NULL);
    if (!action_can_become(own->action, other->action))
        return fail(pairing,
                    type == cudaGraphNodeTypeKernel ? cudaGraphExecUpdateErrorAttributesChanged
                                                    : cudaGraphExecUpdateErrorParametersChanged,
                    other, NULL);
    return !own->child || pair_exits(pairing, own->child, other->child);
}

// Nothing changes unless all can.
static cudaGraphExecUpdateResultInfo update(Graph *own, const Graph *other) {
    g_autoptr(GHashTable) others = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    Pairing pairing = {.others = others, .taken = taken};
    bool ok = pair_exits(&pairing, own, other);
    while (ok && pairing.unvisited.length)
        ok = visit(&pairing, g_queue_pop_head(&pairing.unvisited));
    g_queue_clear(&pairing.unvisited);
    graph_list_in_order(own, nodes);
    if (ok && g_hash_table_size(others) != nodes->len) // The rest of `other` is in a cycle.
        ok = fail(&pairing, cudaGraphExecUpdateErrorTopologyChanged, NULL, NULL);
    for (guint i = 0; ok && i < nodes->len; i++) {
        Node *node = nodes->pdata[i];
        Action *old = node->action;
        node->action = action_ref(((Node *)g_hash_table_lookup(others, node))->action);
        action_unref(old);
    }
    return pairing.failure;
}

cudaError_t executable_update(Executable *executable, Graph *graph,
                              cudaGraphExecUpdateResultInfo *result) {
    LOCK_GRAPHS();
    if (result)
        *result = (cudaGraphExecUpdateResultInfo){.result = cudaGraphExecUpdateError};
    if (!result || !exists(executable) || !graph_exists(graph))
        return cudaErrorInvalidValue;
    *result = update(executable->graph, graph);
    return result->result ? cudaErrorGraphExecUpdateFailure : cudaSuccess;
}

// Single nodes

static Node *find_own(const Executable *executable, const Node *original) {
    return exists(executable) && graph_node_exists(original)
               ? graph_find_clone(executable->graph, original, true)
               : NULL;
}

cudaError_t executable_change_node(Executable *executable, Node *original, NodeParameters *given) {
    LOCK_GRAPHS();
    Node *node = find_own(executable, original);
    if (!node || !given || given->type != node->action->does.type)
        return cudaErrorInvalidValue;
    if (node->child)
        return graph_exists(given->graph.graph) && !update(node->child, given->graph.graph).result
                   ? cudaSuccess
                   : cudaErrorInvalidValue;
    g_autoptr(Action) old = action_ref(node->action);
    cudaError_t status = graph_change_node(node, given, NULL);
    if (status || action_can_become(old, node->action))
        return status;
    action_unref(node->action);
    node->action = g_steal_pointer(&old);
    return cudaErrorInvalidValue;
}

static Node *find_switchable(const Executable *executable, const Node *original) {
    Node *node = find_own(executable, original);
    enum cudaGraphNodeType type = node ? node->action->does.type : cudaGraphNodeTypeCount;
    return type == cudaGraphNodeTypeKernel || type == cudaGraphNodeTypeMemcpy ||
                   type == cudaGraphNodeTypeMemset
               ? node
               : NULL;
}

cudaError_t executable_set_enabled(Executable *executable, Node *original, unsigned is_enabled) {
    LOCK_GRAPHS();
    Node *node = find_switchable(executable, original);
    if (!node)
        return cudaErrorInvalidValue;
    node->is_disabled = !is_enabled;
    return cudaSuccess;
}

cudaError_t executable_get_enabled(Executable *executable, Node *original, unsigned *is_enabled) {
    LOCK_GRAPHS();
    const Node *node = find_switchable(executable, original);
    if (!node || !is_enabled)
        return cudaErrorInvalidValue;
    *is_enabled = !node->is_disabled;
    return cudaSuccess;
}
