// limits.h: whether a launch can start and, where it cannot, the arithmetic that says why.
#pragma once
#include <driver_types.h>
#include <stdint.h>

#include "runtime/shared/error.h"

typedef struct {
    unsigned grid[3], block[3];
    size_t shared_bytes; // Dynamic.
} Geometry;

typedef struct {
    int block_threads;
    int block[3], grid[3];
    int block_registers;
    int shared_opt_in_bytes; // The most that a block can have.
    int multiprocessors;
} DeviceLimits;

typedef struct {
    const char *name;
    int registers;     // For each thread.
    int block_threads; // The most that its registers and its __launch_bounds__ allow.
    int static_shared_bytes;
    int dynamic_shared_bytes; // The most that it may ask for, as things are set.
} KernelLimits;

// These return cudaSuccess, or the code that CUDA has for the limit, with a LaunchError in `err`.
cudaError_t limits_check(const DeviceLimits *device, const KernelLimits *kernel,
                         const Geometry *geometry, Error *err);
// `resident_blocks` is how many of these blocks a multiprocessor holds at once.
cudaError_t limits_check_cooperative(const DeviceLimits *device, const KernelLimits *kernel,
                                     const Geometry *geometry, int resident_blocks, Error *err);
