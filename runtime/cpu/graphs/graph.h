// graph.h: the CPU device's graphs, as nodes and edges. A cudaGraph_t is a Graph here, and a
// cudaGraphNode_t a Node. The caller of every function holds the graphs' lock.
#pragma once
#include "runtime/cpu/graphs/action.h"

typedef struct CUgraph_st Graph;
typedef struct CUgraphNode_st Node;

struct CUgraphNode_st {
    Graph *graph;
    Action *action;
    Graph *child;              // NULL unless it runs one.
    GPtrArray *before, *after; // The nodes at the other ends of its edges.
    uint64_t id, original_id;  // The second is of the node that it was cloned from, or 0.
    bool is_disabled;          // Only in an instance.
};

struct CUgraph_st {
    GPtrArray *nodes; // The oldest first.
    bool is_held;     // By a node or a capture, so that the program may not destroy it.
};

// Holds the lock of all graphs, instances and captures until the block ends. It nests.
#define LOCK_GRAPHS() g_autoptr(GRecMutexLocker) graphs_locker = graph_lock()
GRecMutexLocker *graph_lock(void);

// A handle that came from the program must pass these first, except where a status is returned.
bool graph_exists(const Graph *graph);
bool graph_node_exists(const Node *node);
bool graph_has_nodes(const Graph *graph, Node *const *nodes, size_t count);

Graph *graph_new(void);
Graph *graph_clone(const Graph *graph);
void graph_free(Graph *graph);
bool graph_has_memory_nodes(const Graph *graph);
// The clone of `original` in `graph` itself, or also in its children if the search `descends`.
Node *graph_find_clone(const Graph *graph, const Node *original, bool descends);

// `attributes` are as for action_new. A child graph is cloned.
cudaError_t graph_add_node(Graph *graph, Node *const *before, size_t count,
                           const NodeParameters *given, const GArray *attributes, Node **added);
cudaError_t graph_remove_node(Node *node);
// The node keeps its type, and its attributes unless others are given.
cudaError_t graph_change_node(Node *node, const NodeParameters *given, const GArray *attributes);

cudaError_t graph_add_edge(Graph *graph, Node *from, Node *to);
cudaError_t graph_remove_edge(Graph *graph, Node *from, Node *to);

// Adds the nodes, its children's too, in an order in which they may run. False if there is none.
// Where the edges leave a choice the newest goes first, so that a missing edge shows.
bool graph_list_in_order(const Graph *graph, GPtrArray *nodes);
