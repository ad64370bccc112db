// graph_contents.h: what a graph's nodes do, as far as the checks must know. For use inside
// SERVE_ON_GPU.
#pragma once
#include "runtime/check/checking.h"
#include "runtime/launch/loaded_kernel.h"

typedef struct {
    cudaGraphNode_t handle;
    LoadedKernel *kernel;
    DeviceLaunch launch; // It has its own copy of the arguments.
    cudaLaunchAttribute cluster;
    // For graph_checks.c:
    Footprint reads, writes;
    bool is_dependent;
    Coverage coverage; // Of one that is.
} KernelNode;

typedef struct {
    GPtrArray *kernels;   // The KernelNodes of the user's kernels, those in child graphs too.
    GArray *destinations; // Of uint64_t: where its copies and fills go.
    size_t node_count;
    bool writes_anything, calls_host;
    const char *gap; // What in it cannot be read, or NULL.
} GraphContents;

GraphContents *graph_contents_read(cudaGraph_t graph);
void graph_contents_free(GraphContents *contents);
