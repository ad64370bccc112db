// kernel_nodes.h: the kernel nodes that cells put in graphs by hand.
#pragma once
#include <driver_types.h>

// Brings the __constant__ variables of their kernels up to date for a graph's launch on `stream`.
void kernel_nodes_refresh_constants(cudaStream_t stream);
