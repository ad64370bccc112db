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

void in_step_run(Block *block) {
    const GArray *ops = block->launch->grid->program->ops;
    uint32_t start = block->in_step_place, common = start;
    NativeFunction *run = block->native->entries[start];
    NativeCall *call = block->native_call;
    for (unsigned number = 0; number < block->warp_count; number++) {
        call->warp = &block->warps[number];
        call->fuel = TURN_FUEL;
        uint32_t stop =
            run ? run(call->warp->registers, start, threads_of(block, number), ops->len, call)
                : start;
        const Op *op = &g_array_index(ops, Op, stop);
        if (number == 0 ? op->role != ROLE_OTHER && !op->guard : stop == common) {
            common = stop;
            continue;
        }
        if (block->has_failed)
            return;
        in_step_leave(block);
        for (unsigned earlier = 0; earlier < number; earlier++)
            place_warp(block, earlier, common);
        place_warp(block, number, stop);
        return;
    }
    block->in_step_place = common + 1;
    if (g_array_index(ops, Op, common).role == ROLE_EXIT)
        block->live_warps = 0;
}
