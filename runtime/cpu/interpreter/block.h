// block.h: one block of threads while it runs: its warps, its shared memory and its barriers. It is
// made once and started for one block of the grid after another.
#pragma once
#include "runtime/cpu/interpreter/backlog.h"
#include "runtime/cpu/interpreter/code.h"
#include "runtime/cpu/interpreter/grid.h"
#include "runtime/cpu/interpreter/warp.h"

enum { WORKSPACE_BYTES = 64 };

// What all the blocks of a launch share.
typedef struct {
    const Grid *grid;
    uint64_t workspace; // For a cooperative grid's barrier; else 0.
    size_t local_bytes; // Of each thread.
    atomic_bool has_failed;
    GridFault *fault;
} Launch;

typedef struct {
    uint32_t arrived; // A bit for each warp.
    unsigned threads; // How many it waits for; 0 for all.
    unsigned votes_for, votes_cast;
} Barrier;

enum { MOST_CLUSTER_BLOCKS = 16 };

// Blocks that run together, on one thread. Most launches have one in each.
typedef struct {
    Block *blocks[MOST_CLUSTER_BLOCKS];
    unsigned size;
} Cluster;

struct Block {
    Launch *launch;
    const Cluster *cluster;
    unsigned rank;
    uint64_t number;
    uint3 index;
    char *shared_memory;
    size_t shared_bytes; // With any that is reserved.
    size_t reserved_shared_offset;
    Warp *warps;
    unsigned warp_count;
    Mask last_warp_lanes;
    uint32_t live_warps;
    bool is_in_step; // See in_step.h.
    uint32_t in_step_place;
    Barrier barriers[BARRIERS];
    unsigned pending_barriers; // A bit for each that a warp has come to.
    uint64_t bad_address;      // For the fault that is being raised.
    bool has_failed;           // Or it has been abandoned.
    const NativeCode *native;  // NULL until it has arrived.
    NativeCall *native_call;
    unsigned native_turns;
    Backlog *backlog;     // NULL until it is needed.
    void *observation;    // The observer's own.
    uint64_t observed_ns; // Its clock, if it has one of those.
};

static inline const Observer *block_observer(const Block *block) {
    return block->launch->grid->observer;
}

// The lanes of warp `number` that have threads.
static inline Mask block_threads_of(const Block *block, unsigned number) {
    return number + 1 < block->warp_count ? ALL_LANES : block->last_warp_lanes;
}

// Has each load and store of its native code, if it has any, ask for its memory again.
static inline void block_forget_sites(const Block *block) {
    if (block->native)
        memset(block->native_call->sites, 0, block->native->site_count * sizeof(NativeSite));
}

typedef enum { BLOCK_ENDED, BLOCK_WORKING, BLOCK_POLLING } BlockState;

// NULL if there is not the memory.
Block *block_new(Launch *launch, const Cluster *cluster, unsigned rank);
void block_free(Block *block);
void block_start(Block *block, uint64_t number);
// Runs it until it ends or fails, or its warps have all had a turn and some want another.
BlockState block_run(Block *block);

// Lets the warps go that wait at a barrier which is now complete.
void block_release_barriers(Block *block);
