// window.h: the stretch of one memory that an address points into. Inline, for ld and st.
#pragma once
#include "runtime/cpu/interpreter/access.h"
#include "runtime/cpu/interpreter/backing.h"
#include "runtime/cpu/interpreter/block.h"
#include "runtime/cpu/interpreter/regions.h"

// Lane n's byte at the address `begin + i` is `bytes[n * lane_stride + i]`, for i under `size`.
typedef struct {
    PtxSpace space; // Never generic.
    uint64_t begin, size;
    char *bytes;
    size_t lane_stride;
} Window;

LANE_HELPER PtxSpace window_space_of(uint64_t generic) {
    // Half a window below each counts too, so that a negative index is blamed on the right memory.
    generic += WINDOW_BYTES / 2;
    if (generic - SHARED_WINDOW < 2 * WINDOW_BYTES)
        return PTX_SHARED;
    if (generic - LOCAL_WINDOW < 2 * WINDOW_BYTES)
        return PTX_LOCAL;
    return generic - PARAM_WINDOW < 2 * WINDOW_BYTES ? PTX_PARAM : PTX_GLOBAL;
}

// An offset in another block's shared memory has that block's rank, from 1, in its high bits.
enum { RANK_SHIFT = 19, MOST_RANK_TAGS = 31 };

// 0 if it has none. One that is a little before the start of the memory has that memory's.
LANE_HELPER uint64_t window_rank_tag(uint64_t offset) {
    return ((uint32_t)offset + (1U << RANK_SHIFT) / 2) >> RANK_SHIFT;
}

// The block whose shared memory `*offset` is in, from which it takes the tag.
LANE_HELPER const Block *window_shared_owner(const Block *block, uint64_t *offset) {
    uint64_t tag = block->cluster->size > 1 ? window_rank_tag(*offset) : 0;
    if (!tag || tag > block->cluster->size)
        return block;
    *offset -= tag << RANK_SHIFT;
    return block->cluster->blocks[tag - 1];
}

// Whether it is another device's memory, without peer access.
LANE_HELPER bool window_is_barred(const Grid *grid, uint64_t address) {
    return grid->barred_devices && backing_is_on(address, grid->barred_devices);
}

LANE_HELPER Window window_of_region(PtxSpace space, Region region) {
    return (Window){space, region.begin, region.end - region.begin,
                    (char *)(uintptr_t)(region.begin + region.to_host), 0};
}

// Its size is 0 if no global memory holds `address`.
LANE_HELPER Window window_find(const Warp *warp, PtxSpace space, uint64_t address) {
    const Block *block = warp->block;
    const Launch *launch = block->launch;
    uint64_t if_generic = space == PTX_GENERIC ? UINT64_MAX : 0;
    Region region;
    switch (space = if_generic ? window_space_of(address) : space) {
    case PTX_SHARED: {
        uint64_t offset = address - (SHARED_WINDOW & if_generic);
        const Block *owner = window_shared_owner(block, &offset);
        return (Window){space, address - offset, owner->shared_bytes, owner->shared_memory, 0};
    }
    case PTX_LOCAL:
        return (Window){space, LOCAL_WINDOW & if_generic, launch->local_bytes, warp->local_memory,
                        launch->local_bytes};
    case PTX_PARAM:
        return (Window){space, PARAM_WINDOW & if_generic,
                        launch->grid->program->frames.parameter_bytes,
                        (char *)launch->grid->parameters, 0};
    default:
        if (launch->grid->observer
                ? !launch->grid->observer->find_region(block, address, &region)
                : !regions_find(address, &region) || window_is_barred(launch->grid, address))
            return (Window){.space = space};
        if (block->backlog)
            backlog_make_way(block->backlog, &region);
        return window_of_region(space, region);
    }
}
