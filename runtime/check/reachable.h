// reachable.h: the memory that a kernel on the current device may touch. Safe from any thread.
#pragma once
#include "runtime/shared/allocation.h"
#include <glib.h>

// The runtime API tells of what the ledger does not know.
void reachable_note_registered(const void *start, size_t bytes);
void reachable_note_unregistered(const void *start);
// The worker tells of each cell's library, by how much it has mapped.
void reachable_note_library(size_t bytes);

// Whether kernels on the current device may touch this live allocation.
bool reachable_allocation(const Allocation *allocation);

typedef enum {
    REACHABLE_EXACT, // One allocation, or one registered range.
    // These may hold many things, and have holes.
    REACHABLE_DRIVERS,
    REACHABLE_PAGEABLE, // The host's ordinary memory, on a GPU that can reach it.
} ReachableKind;

typedef struct {
    uint64_t begin, end;
    ReachableKind kind;
} ReachableRange;

// A new reference to an array of ReachableRange, in order, that do not overlap. It is the same
// array for as long as nothing changes. Unless it `is_wide`, it has only the allocations in the
// slots.
GArray *reachable_ranges(bool is_wide);
// Finds which of those ranges holds `address`.
bool reachable_search(const GArray *ranges, uint64_t address, guint *index);
// The same among all that there are.
bool reachable_find_any(uint64_t address, ReachableRange *range);
// The same among all but the pageable ones.
bool reachable_find(uint64_t address, ReachableRange *range);
// Whether the host has ordinary memory at `address`.
bool reachable_is_host(uint64_t address);
