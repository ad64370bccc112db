// launches.h: the half of a <<<>>> launch that CUDA's headers declare only under nvcc.
#pragma once
#include <driver_types.h>
#include <vector_types.h>

// Sets the configuration for this thread's next launch. Returns 0.
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream);

// What the stubs that nvcc writes call, in this order. A kernel's handle is its stub's address.
cudaError_t __cudaGetKernel(const void **kernel, const void *stub);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, void *stream);
cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream);
