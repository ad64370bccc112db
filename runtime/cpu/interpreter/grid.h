// grid.h: runs one launch to its end, with its blocks spread over all cores.
#pragma once
#include <driver_types.h>
#include <stdatomic.h>
#include <vector_types.h>

#include "runtime/cpu/interpreter/observer.h"
#include "runtime/cpu/interpreter/program.h"
#include "runtime/cpu/interpreter/upgrade.h"

typedef struct {
    const Program *program;
    dim3 grid, block;
    dim3 cluster;           // It divides the grid, and has MOST_CLUSTER_BLOCKS at most.
    size_t shared_bytes;    // Dynamic.
    const void *parameters; // program_parameter_bytes of them.
    bool cooperative;       // All its blocks must be able to wait for each other.
    int multiprocessors;    // As the device claims.
    // How many blocks can wait for each other: the occupancy of the whole device.
    unsigned resident_blocks;
    size_t stack_bytes; // Of a thread that recurses.
    int device;
    uint64_t barred_devices;  // A bit for each whose memory it may not touch.
    const atomic_bool *stop;  // Ends the launch soon after it turns true.
    const Observer *observer; // Optional.
    Upgrade *upgrade;         // Optional; never with an observer.
} Grid;

static inline unsigned grid_cluster_size(const Grid *grid) {
    return grid->cluster.x * grid->cluster.y * grid->cluster.z;
}

static inline dim3 grid_in_clusters(const Grid *grid) {
    return (dim3){grid->grid.x / grid->cluster.x, grid->grid.y / grid->cluster.y,
                  grid->grid.z / grid->cluster.z};
}

// Blocks, clusters and ranks are all numbered with x fastest.
uint64_t grid_block_in(const Grid *grid, uint64_t cluster, unsigned rank);
uint64_t grid_cluster_of(const Grid *grid, uint64_t block);

// Why a launch ended early.
typedef struct {
    cudaError_t status; // cudaErrorLaunchTimeout if it was stopped.
    Error error;        // What the thread did, without saying which kernel, thread or line.
    const PtxLocation *location; // NULL if unknown.
    uint3 thread, block;
    uint64_t address; // Of a bad access to global or generic memory; else 0.
} GridFault;

// Returns when the launch has ended. Any number of threads may call it at once. On false, the
// caller clears `fault->error`.
bool grid_run(const Grid *grid, GridFault *fault);
