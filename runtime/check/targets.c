#include "runtime/check/targets.h"

#include <string.h>

#include "runtime/check/reachable.h"
#include "runtime/check/tensor_maps.h"
#include "runtime/memory/memory.h"

// A 64-bit argument outside these is a number, or a null pointer.
#define LOWEST_ADDRESS (UINT64_C(1) << 16)
#define HIGHEST_ADDRESS (UINT64_C(1) << 57)

static SourceSet bit_of(unsigned source) {
    return UINT64_C(1) << source;
}

// A pointer may stand just outside its array, as an end or a 1-based array's start does.
static const Allocation *allocation_meant(uint64_t pointer) {
    const Allocation *allocation = memory_find(pointer);
    if (!allocation && slots_contain(pointer) && !memory_find_freed(pointer))
        allocation = memory_nearest(pointer);
    return allocation && allocation->kind != ALLOCATION_INTERNAL && reachable_allocation(allocation)
               ? allocation
               : NULL;
}

// Outside the slots, allocations lie side by side, so a pointer into one may mean its neighbour.
static void find_array(uint64_t pointer, unsigned source, Targets *targets) {
    if (pointer < LOWEST_ADDRESS || pointer >= HIGHEST_ADDRESS)
        return;
    const Allocation *array = targets->arrays[source] = allocation_meant(pointer);
    ReachableRange range;
    if (array) {
        targets->bounds[source] = (Bounds){array->address, array->address + array->size};
        targets->is_narrow &= slots_contain(pointer) || pointer == array->address;
    } else if (!slots_contain(pointer) && !memory_find_freed(pointer)) {
        targets->is_narrow = false;
        targets->unlisted |= bit_of(source);
        if (!reachable_find_any(pointer, &range))
            return;
        targets->bounds[source] = (Bounds){range.begin, range.end};
        if (range.kind == REACHABLE_EXACT)
            return;
        targets->drivers |= bit_of(source);
        targets->gap = range.kind == REACHABLE_PAGEABLE
                           ? "it is given ordinary host memory, whose bounds are unknown"
                           : "it is given memory whose bounds only the driver knows";
    }
}

static void find_map(const void *bytes, unsigned source, Targets *targets) {
    TensorMap map = {0};
    if (!tensor_maps_find(bytes, &map))
        targets->gap = "the box of a tensor map that icuda did not see being made is not checked";
    targets->bounds[source] = (Bounds){0, map.box_bytes};
    if (!(targets->arrays[source] = memory_find(map.address)))
        targets->unlisted |= bit_of(source);
}

void targets_find(const KernelFacts *facts, void *const *arguments, Targets *targets) {
    targets->count = facts->sources->len;
    targets->unlisted = targets->drivers = targets->digest = 0;
    targets->is_narrow = !facts->searches;
    targets->gap = NULL;
    for (unsigned i = 0; i < targets->count; i++) {
        Source source = g_array_index(facts->sources, Source, i);
        targets->bounds[i] = (Bounds){0};
        targets->arrays[i] = NULL;
        if (!(facts->used & bit_of(i)))
            continue;
        uint64_t pointer = source.at;
        if (source.parameter >= 0 && !source.is_map)
            memcpy(&pointer, (const char *)arguments[source.parameter] + source.at, sizeof pointer);
        if (source.is_map)
            find_map((const char *)arguments[source.parameter] + source.at, i, targets);
        else
            find_array(pointer, i, targets);
        targets->digest =
            targets->digest * 1000003 + (targets->arrays[i] ? targets->arrays[i]->serial : 0);
    }
}

SourceSet targets_sharing(const Targets *targets, unsigned source) {
    SourceSet sharing = 0;
    for (unsigned i = 0; targets->bounds[source].begin && i < targets->count; i++)
        sharing |= targets->bounds[i].begin == targets->bounds[source].begin ? bit_of(i) : 0;
    return sharing;
}

SourceSet targets_aliased(const Targets *targets, SourceSet written) {
    SourceSet aliased = 0;
    for (unsigned i = 0; i < targets->count; i++) {
        SourceSet sharing = targets_sharing(targets, i);
        aliased |= sharing != bit_of(i) && sharing & written ? sharing : 0;
    }
    return aliased;
}

const Allocation *targets_only_read(const Targets *targets, unsigned source, SourceSet written) {
    for (unsigned i = 0; i < targets->count; i++)
        if (written & bit_of(i) && targets->arrays[i] == targets->arrays[source])
            return NULL;
    return written & (SOURCE_UNKNOWN | targets->unlisted) ? NULL : targets->arrays[source];
}

void targets_list_writes(const Targets *targets, SourceSet written, Footprint *writes) {
    writes->is_open = written & (SOURCE_UNKNOWN | targets->unlisted);
    writes->count = 0;
    for (unsigned i = 0; i < targets->count; i++)
        if (written & bit_of(i) && targets->arrays[i])
            footprint_add(writes, targets->arrays[i]);
}

void targets_list_reads(const Targets *targets, SourceSet read, Footprint *reads) {
    targets_list_writes(targets, read, reads);
    for (unsigned i = 0; i < targets->count; i++)
        reads->is_open |= read & bit_of(i) && targets->arrays[i] &&
                          allocation_is_host_visible(targets->arrays[i]);
}
