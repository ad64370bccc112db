// graph_nodes.h: a graph's nodes and edges, as libcudart or the device has them. For use inside
// SERVE.
#pragma once
#include <driver_types.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// These give a new array of cudaGraphNode_t, or NULL if that is refused.
GPtrArray *graph_nodes_list(cudaGraph_t graph);
GPtrArray *graph_nodes_before(cudaGraphNode_t node); // Those that it depends on directly.

bool graph_nodes_add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to);
// Where a node of this `type` writes. False unless it is a copy or a fill.
bool graph_nodes_destination(cudaGraphNode_t node, enum cudaGraphNodeType type, uint64_t *address);
