// launches.h: the half of a <<<>>> launch that CUDA's headers declare only under nvcc.
#pragma once
#include <driver_types.h>
#include <vector_types.h>

// Sets the configuration for this thread's next icuda_launch. Returns 0.
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream);
