// regions.h: the global memory that the CPU device's threads may touch: allocations, pinned,
// managed and registered memory, modules' variables and the device's heap.
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t begin, end; // Never more than the bytes that were asked for.
    uint64_t to_host;    // Added to an address in it, gives the bytes' place in this process.
} Region;

// The region that holds `address`. Every global access calls it, from any thread, so it takes no
// lock for device memory. A large allocation comes in pieces until all of it has been touched; a
// piece goes on for at least 256 KiB past `address`, or to the allocation's end.
bool regions_find(uint64_t address, Region *region);

// The rest is for memory outside the allocator's slots. Safe from any thread.

// False if it overlaps a region that is there.
bool regions_add(Region region);
// Removes the region that starts at `begin` and gives it in `*removed`, which may be NULL. False if
// there is none.
bool regions_remove(uint64_t begin, Region *removed);
// An address for a region of `bytes` that host code cannot read, far from any other and aligned to
// 64 KiB; 0 if there is none left.
uint64_t regions_hidden_address(uint64_t bytes);
