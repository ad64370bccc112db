#include "runtime/cpu/interpreter/in_step.h"

static Mask threads_of(const Block *block, unsigned number) {
    return number + 1 < block->warp_count ? ALL_LANES : block->last_warp_lanes;
}

static void place_warp(Block *block, unsigned number, uint32_t place) {
    warp_jump(&block->warps[number], threads_of(block, number), place);
}

void in_step_leave(Block *block) {
    block->is_in_step = false;
    for (unsigned number = 0; number < block->warp_count; number++)
        warp_reset(&block->warps[number], threads_of(block, number), block->in_step_place);
}

// The warps before `number` have stopped at `common`, and it has stopped elsewhere.
static void part_ways(Block *block, unsigned number, uint32_t common, uint32_t stop) {
    in_step_leave(block);
    for (unsigned earlier = 0; earlier < number; earlier++)
        place_warp(block, earlier, common);
    place_warp(block, number, stop);
}

void in_step_run(Block *block) {
    const GArray *ops = block->launch->grid->program->ops;
    uint32_t start = block->in_step_place, end = ops->len, common = end;
    NativeFunction *run = block->native->entries[start];
    NativeCall *call = block->native_call;
    for (Warp *warp = block->warps, *last = warp + block->warp_count - 1; warp <= last; warp++) {
        Mask threads = warp < last ? ALL_LANES : block->last_warp_lanes;
        call->warp = warp;
        call->fuel = TURN_FUEL;
        uint32_t stop = run ? run(warp->registers, start, threads, end, call) : start;
        if (stop == common)
            continue;
        const Op *op = &g_array_index(ops, Op, stop);
        if (block->has_failed)
            return;
        if (warp > block->warps || op->role == ROLE_OTHER || op->guard) {
            part_ways(block, (unsigned)(warp - block->warps), common, stop);
            return;
        }
        common = stop;
    }
    block->in_step_place = common + 1;
    if (g_array_index(ops, Op, common).role == ROLE_EXIT)
        block->live_warps = 0;
}
