// graph_memory.h: what a graph's node allocates. It has one address for all of the graph's
// launches, and lasts while it is allocated or a node names it. Safe from any thread.
#pragma once
#include <driver_types.h>
#include <stdbool.h>

// Each of these gives the caller a reference, unless it fails.
cudaError_t graph_memory_create(size_t bytes, void **address);
cudaError_t graph_memory_ref(void *address);
void graph_memory_unref(void *address);

// These count from the moment that they are queued. Allocating fills it with garbage, so the
// caller's reference must outlast that work.
cudaError_t graph_memory_allocate(void *address, cudaStream_t stream);
cudaError_t graph_memory_free(void *address, cudaStream_t stream);
bool graph_memory_is_allocated(void *address);
