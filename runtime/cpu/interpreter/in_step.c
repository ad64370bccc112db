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

// The first warp finds where all are to stop. Then one call runs the other whole warps.
void in_step_run(Block *block) {
    const GArray *ops = block->launch->grid->program->ops;
    uint32_t start = block->in_step_place, common = ops->len;
    NativeFunction *run = block->native->entries[start];
    NativeCall *call = block->native_call;
    unsigned whole_warps = block->warp_count - (block->last_warp_lanes != ALL_LANES);
    for (call->number = 0; call->number < block->warp_count; call->number++) {
        call->last = MAX(whole_warps, 1) - 1;
        call->common = common;
        call->fuel = TURN_FUEL;
        uint32_t stop = run ? run(start, threads_of(block, call->number), ops->len, call) : start;
        if (stop == common)
            continue;
        const Op *op = &g_array_index(ops, Op, stop);
        if (block->has_failed)
            return;
        if (call->number > 0 || op->role == ROLE_OTHER || op->guard) {
            part_ways(block, call->number, common, stop);
            return;
        }
        common = stop;
    }
    block->in_step_place = common + 1;
    if (g_array_index(ops, Op, common).role == ROLE_EXIT)
        block->live_warps = 0;
}
