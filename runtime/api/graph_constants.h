// graph_constants.h: a graph may write a __constant__ variable's master copy while it runs, so a
// kernel's module needs the new value in the middle of the graph. The nodes that copy it are in
// the user's graph only while an instance is made from that. A variable that only the host could
// have written so far gets none.
#pragma once
#include <driver_types.h>
#include <stdbool.h>

// The call, of the runtime's or the driver's, that reads the graph.
typedef struct {
    cudaError_t (*call)(const void *context);
    const void *context;
} GraphUse;

// `use` sets `*instance`.
cudaError_t graph_constants_instantiate(const cudaGraphExec_t *instance, cudaGraph_t graph,
                                        GraphUse use);
// A graph `is_nested` if it is to run as a node of another. `use` may be called twice.
cudaError_t graph_constants_update(cudaGraphExec_t instance, cudaGraph_t graph, bool is_nested,
                                   GraphUse use);
void graph_constants_forget(cudaGraphExec_t instance);

// These refuse to let a node of `instance` be changed so that it can write a variable for which the
// instance has no copies. The `func` of `kernel` is a DeviceKernel.
cudaError_t graph_constants_check_write(cudaGraphExec_t instance, const void *destination);
cudaError_t graph_constants_check_kernel(cudaGraphExec_t instance,
                                         const struct cudaKernelNodeParams *kernel);

// The graphs under a conditional node, which CUDA names only when the node is made.
void graph_constants_note_bodies(cudaGraphNode_t node, const cudaGraph_t *bodies, size_t count);
