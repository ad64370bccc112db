// graph_constants.h: a graph may write a __constant__ variable's master copy while it runs, so a
// kernel's module needs the new value in the middle of the graph. The nodes that copy it are in
// the user's graph only while an instance is made from that. For use inside SERVE_ON_GPU.
#pragma once
#include <driver_types.h>
#include <glib.h>
#include <stdbool.h>

typedef struct {
    GPtrArray *nodes;      // Those that were added.
    bool writes_variables; // The graph has a copy or a fill into a device variable.
} AddedCopies;

// A graph `is_nested` if it is to run as a node of another. Whatever the result, `added` must be
// given to graph_constants_remove.
cudaError_t graph_constants_add(cudaGraph_t graph, bool is_nested, AddedCopies *added);
// CUDA lets no node be taken from a graph that allocates memory, so there they stay.
void graph_constants_remove(AddedCopies *added);
// The graphs under a conditional node, which CUDA names only when the node is made.
void graph_constants_note_bodies(cudaGraphNode_t node, const cudaGraph_t *bodies, size_t count);
