// executable.h: the CPU device's instances of graphs. A launch queues the nodes one after another
// on its stream. Each function is the runtime call of that purpose, and safe from any thread.
#pragma once
#include "runtime/cpu/graphs/graph.h"

typedef struct CUgraphExec_st Executable;

cudaError_t executable_new(Executable **made, Graph *graph, unsigned long long flags);
cudaError_t executable_new_with(Executable **made, Graph *graph, cudaGraphInstantiateParams *with);
cudaError_t executable_free(Executable *executable);
cudaError_t executable_get_flags(Executable *executable, unsigned long long *flags);
cudaError_t executable_upload(Executable *executable, cudaStream_t stream);
cudaError_t executable_launch(Executable *executable, cudaStream_t stream);

cudaError_t executable_update(Executable *executable, Graph *graph,
                              cudaGraphExecUpdateResultInfo *result);
// `original` is a node of the graph that it was made from.
cudaError_t executable_change_node(Executable *executable, Node *original, NodeParameters *given);
cudaError_t executable_set_enabled(Executable *executable, Node *original, unsigned is_enabled);
cudaError_t executable_get_enabled(Executable *executable, Node *original, unsigned *is_enabled);
