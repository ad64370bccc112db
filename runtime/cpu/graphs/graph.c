#include "runtime/cpu/graphs/graph.h"

static struct {
    GRecMutex lock;
    GHashTable *graphs, *nodes; // The sets of those that exist.
    uint64_t last_id;
} all;

GRecMutexLocker *graph_lock(void) {
    GRecMutexLocker *locker = g_rec_mutex_locker_new(&all.lock);
    if (!all.graphs) {
        all.graphs = g_hash_table_new(NULL, NULL);
        all.nodes = g_hash_table_new(NULL, NULL);
    }
    return locker;
}

bool graph_exists(const Graph *graph) {
    return g_hash_table_contains(all.graphs, graph);
}

bool graph_node_exists(const Node *node) {
    return g_hash_table_contains(all.nodes, node);
}

bool graph_has_nodes(const Graph *graph, Node *const *nodes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!nodes || !graph_node_exists(nodes[i]) || nodes[i]->graph != graph)
            return false;
    return graph_exists(graph);
}

// Nodes

static void set_child(Node *node, const Graph *original) {
    Graph *old = node->child;
    node->child = original ? graph_clone(original) : NULL;
    if (node->child)
        node->child->is_held = true;
    if (old)
        graph_free(old);
}

// Takes `action`.
static Node *node_new(Graph *graph, Action *action, const Graph *child) {
    Node *node = g_new(Node, 1);
    *node = (Node){graph, action, .before = g_ptr_array_new(), .after = g_ptr_array_new(),
                   .id = ++all.last_id};
    set_child(node, child);
    g_hash_table_add(all.nodes, node);
    g_ptr_array_add(graph->nodes, node);
    return node;
}

static void node_free(void *pointer) {
    Node *node = pointer;
    g_hash_table_remove(all.nodes, node);
    set_child(node, NULL);
    action_unref(node->action);
    g_ptr_array_unref(node->before);
    g_ptr_array_unref(node->after);
    g_free(node);
}

static void join(Node *from, Node *to) {
    g_ptr_array_add(from->after, to);
    g_ptr_array_add(to->before, from);
}

static bool part(Node *from, Node *to) {
    return g_ptr_array_remove(from->after, to) && g_ptr_array_remove(to->before, from);
}

static bool has_repeats(Node *const *nodes, size_t count) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++)
        if (!g_hash_table_add(seen, nodes[i]))
            return true;
    return false;
}

static cudaError_t find_child(const NodeParameters *given, const Graph **child) {
    *child = NULL;
    if (given->type != cudaGraphNodeTypeGraph)
        return cudaSuccess;
    *child = given->graph.graph;
    if (!graph_exists(*child))
        return cudaErrorInvalidValue;
    return graph_has_memory_nodes(*child) ? cudaErrorNotSupported : cudaSuccess;
}

cudaError_t graph_add_node(Graph *graph, Node *const *before, size_t count,
                           const NodeParameters *given, const GArray *attributes, Node **added) {
    if (!added || !given || !graph_has_nodes(graph, before, count) || has_repeats(before, count))
        return cudaErrorInvalidValue;
    const Graph *child;
    Action *action;
    cudaError_t status = find_child(given, &child);
    if (status || (status = action_new(given, attributes, &action)))
        return status;
    Node *node = node_new(graph, action, child);
    for (size_t i = 0; i < count; i++)
        join(before[i], node);
    *added = node; // It may be one of `before`.
    return cudaSuccess;
}

cudaError_t graph_remove_node(Node *node) {
    if (!graph_node_exists(node))
        return cudaErrorInvalidValue;
    if (graph_has_memory_nodes(node->graph))
        return cudaErrorNotSupported;
    while (node->before->len)
        part(node->before->pdata[0], node);
    while (node->after->len)
        part(node, node->after->pdata[0]);
    g_ptr_array_remove(node->graph->nodes, node);
    return cudaSuccess;
}

static bool is_of_memory(enum cudaGraphNodeType type) {
    return type == cudaGraphNodeTypeMemAlloc || type == cudaGraphNodeTypeMemFree;
}

cudaError_t graph_change_node(Node *node, const NodeParameters *given, const GArray *attributes) {
    if (!graph_node_exists(node) || !given || given->type != node->action->does.type)
        return cudaErrorInvalidValue;
    const Graph *child;
    Action *action;
    cudaError_t status =
        is_of_memory(given->type) ? cudaErrorNotSupported : find_child(given, &child);
    if (status ||
        (status = action_new(given, attributes ? attributes : node->action->attributes, &action)))
        return status;
    action_unref(node->action);
    node->action = action;
    set_child(node, child);
    return cudaSuccess;
}

// Edges

cudaError_t graph_add_edge(Graph *graph, Node *from, Node *to) {
    if (!graph_has_nodes(graph, (Node *[]){from, to}, 2) || from == to ||
        g_ptr_array_find(to->before, from, NULL))
        return cudaErrorInvalidValue;
    join(from, to);
    return cudaSuccess;
}

cudaError_t graph_remove_edge(Graph *graph, Node *from, Node *to) {
    if (!graph_has_nodes(graph, (Node *[]){from, to}, 2))
        return cudaErrorInvalidValue;
    if (graph_has_memory_nodes(graph))
        return cudaErrorNotSupported;
    return part(from, to) ? cudaSuccess : cudaErrorInvalidValue;
}

// Graphs

Graph *graph_new(void) {
    Graph *graph = g_new0(Graph, 1);
    graph->nodes = g_ptr_array_new_with_free_func(node_free);
    g_hash_table_add(all.graphs, graph);
    return graph;
}

Graph *graph_clone(const Graph *graph) {
    Graph *clone = graph_new();
    g_autoptr(GHashTable) clones = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < graph->nodes->len; i++) {
        Node *node = graph->nodes->pdata[i];
        Node *copy = node_new(clone, action_ref(node->action), node->child);
        copy->original_id = node->id;
        g_hash_table_insert(clones, node, copy);
    }
    for (guint i = 0; i < graph->nodes->len; i++) {
        const Node *node = graph->nodes->pdata[i];
        for (guint j = 0; j < node->before->len; j++)
            join(g_hash_table_lookup(clones, node->before->pdata[j]), clone->nodes->pdata[i]);
    }
    return clone;
}

void graph_free(Graph *graph) {
    g_hash_table_remove(all.graphs, graph);
    g_ptr_array_unref(graph->nodes);
    g_free(graph);
}

bool graph_has_memory_nodes(const Graph *graph) {
    for (guint i = 0; i < graph->nodes->len; i++)
        if (is_of_memory(((const Node *)graph->nodes->pdata[i])->action->does.type))
            return true;
    return false;
}

Node *graph_find_clone(const Graph *graph, const Node *original, bool descends) {
    Node *found = NULL;
    for (guint i = 0; !found && i < graph->nodes->len; i++) {
        Node *node = graph->nodes->pdata[i];
        if (node->original_id == original->id)
            found = node;
        else if (descends && node->child)
            found = graph_find_clone(node->child, original, true);
    }
    return found;
}

bool graph_list_in_order(const Graph *graph, GPtrArray *nodes) {
    g_autoptr(GPtrArray) ready = g_ptr_array_new();
    g_autoptr(GHashTable) edges_met = g_hash_table_new(NULL, NULL); // By the node that they enter.
    for (guint i = 0; i < graph->nodes->len; i++)
        if (!((const Node *)graph->nodes->pdata[i])->before->len)
            g_ptr_array_add(ready, graph->nodes->pdata[i]);
    guint listed = 0;
    for (; ready->len; listed++) {
        Node *node = g_ptr_array_steal_index(ready, ready->len - 1);
        g_ptr_array_add(nodes, node);
        if (node->child && !graph_list_in_order(node->child, nodes))
            return false;
        for (guint i = 0; i < node->after->len; i++) {
            Node *next = node->after->pdata[i];
            guint met = GPOINTER_TO_UINT(g_hash_table_lookup(edges_met, next)) + 1;
            g_hash_table_insert(edges_met, next, GUINT_TO_POINTER(met));
            if (met == next->before->len)
                g_ptr_array_add(ready, next);
        }
    }
    return listed == graph->nodes->len;
}
