// red_zones.h: the mapped bytes beside an allocation that belong to nothing. They are given a
// pattern, so that a write to them shows afterwards. Safe from any thread.
#pragma once
#include <driver_types.h>

#include "runtime/shared/allocation.h"

typedef struct {
    Allocation allocation; // It may have been freed since.
    int64_t offset;        // From its start, of the damaged byte that is nearest to it.
    unsigned others;       // How many more allocations have damaged zones.
} RedZoneDamage;

// Queues the pattern on `stream` for the current device's allocations that lack it. Costs one load
// if there are none.
void red_zones_paint(cudaStream_t stream);
// Says that work is being queued which could damage them.
void red_zones_expose(void);
// Forgets the pattern, as it may be damaged by work that nobody is to be blamed for.
void red_zones_abandon(void);
// The devices are idle. True if any zone has been damaged since the last call, if they were
// exposed. Damaged zones are mended by the next red_zones_paint.
bool red_zones_examine(RedZoneDamage *damage);

// For the allocator. `allocation` is a live record, and its device is idle when it is removed.
void red_zones_add(const Allocation *allocation);
void red_zones_remove(const Allocation *allocation);
