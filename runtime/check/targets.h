// targets.h: the memory that each of a launch's pointers leads into.
#pragma once
#include "runtime/check/footprint.h"
#include "runtime/shared/twin/proof.h"

typedef struct {
    unsigned count;
    Bounds bounds[SOURCES_MAX];            // Empty if it leads nowhere.
    const Allocation *arrays[SOURCES_MAX]; // NULL if it is no allocation.
    SourceSet unlisted;                    // Addresses that are in no allocation.
    SourceSet drivers;                     // Of those, the ones whose true bounds are unknown.
    // Each access is made from one pointer, which plainly means one allocation or none.
    bool is_narrow;
    uint64_t digest; // Of the allocations' serials.
    const char *gap; // What these keep a check from covering, or NULL.
} Targets;

void targets_find(const KernelFacts *facts, void *const *arguments, Targets *targets);
// The sources that lead where `source` does, itself among them; none if it leads nowhere.
SourceSet targets_sharing(const Targets *targets, unsigned source);
// Those that lead into an array that another does too, if any of them is `written`.
SourceSet targets_aliased(const Targets *targets, SourceSet written);

// The allocation that `source` leads into, unless any that is `written` may lead there too.
const Allocation *targets_only_read(const Targets *targets, unsigned source, SourceSet written);

void targets_list_writes(const Targets *targets, SourceSet written, Footprint *writes);
// It is open if any of that memory can change with no call to the runtime.
void targets_list_reads(const Targets *targets, SourceSet read, Footprint *reads);
