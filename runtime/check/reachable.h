// reachable.h: the memory that a kernel on the current device may touch. Safe from any thread.
#pragma once
#include "runtime/memory/allocation.h"

// The runtime API tells of what the ledger does not know.
void reachable_note_registered(const void *start, size_t bytes);
void reachable_note_unregistered(const void *start);
// The worker tells of each cell's library, by how much it has mapped.
void reachable_note_library(size_t bytes);

// Whether kernels on the current device may touch this live allocation.
bool reachable_allocation(const Allocation *allocation);

typedef struct {
    uint64_t begin, end;
    const Allocation *allocation; // NULL for registered memory, and for the driver's.
} ReachableRange;

// A new array of ReachableRange, in order, that do not overlap. With `may_grow`, it includes the
// addresses at which the driver could still put a heap.
GArray *reachable_ranges(bool may_grow);
// Whether the host has ordinary memory at `address`.
bool reachable_is_host(uint64_t address);
