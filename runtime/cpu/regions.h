// regions.h: the global memory that the CPU device's threads may touch: allocations, pinned,
// managed and registered memory, modules' variables and the device's heap.
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t begin, end; // Exactly the bytes that were asked for.
    uint64_t to_host;    // Added to an address in it, gives the bytes' place in this process.
} Region;

// The region that holds `address`. Every global access calls it, from any thread, so it takes no
// lock for device memory.
bool regions_find(uint64_t address, Region *region);
