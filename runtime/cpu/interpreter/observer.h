// observer.h: how a check runs blocks of a launch over memory of its own, and hears what they do.
// Such a run prints nothing and touches no device's memory.
#pragma once
#include "runtime/cpu/interpreter/machine.h"
#include "runtime/cpu/interpreter/regions.h"

// What a shuffle gives for a lane that takes no part. A zero would hide that from a sum.
#define ABSENT_VALUE UINT32_C(0xdeadbeef)

// It hears of most instructions through Ops of its own, which a Tap in program.h adds.
typedef struct {
    void *state;
    uint64_t block_count; // How many to run, in whole clusters.
    bool is_serial;       // They all run on the calling thread, the same way each time.
    bool is_backward;     // A block's last warp runs first.
    // Returns the number in the grid of the block at this position.
    uint64_t (*begin_block)(Block *block, uint64_t position);
    void (*end_block)(Block *block);
    bool (*find_region)(const Block *block, uint64_t address, Region *region);
    uint64_t (*allocate)(Block *block, uint64_t bytes); // For the device's malloc.
    void (*print)(Block *block, const char *text);
    // The barrier is complete, and its threads are still waiting at it.
    void (*pass_barrier)(Block *block, unsigned id);
    // A thread has waited for a cp.async, which fills these bytes of shared memory.
    void (*complete_copy)(Warp *warp, unsigned lane, size_t offset, size_t bytes);
    // Gives what `lane` gets from a lane `source` that takes no part in the shuffle.
    uint32_t (*shuffle_absent)(Warp *warp, const Op *op, unsigned lane, unsigned source);
} Observer;
