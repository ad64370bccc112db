#include "runtime/cpu/interpreter/in_step.h"

void in_step_leave(Block *block) {
    block->is_in_step = false;
    for (unsigned number = 0; number < block->warp_count; number++)
        warp_reset(&block->warps[number], block_threads_of(block, number), block->in_step_place);
}

// The warps before `number` have stopped at `common`, and it has stopped elsewhere.
static void part_ways(Block *block, unsigned number, uint32_t common, uint32_t stop) {
    in_step_leave(block);
    for (unsigned turn = 0; turn <= number; turn++)
        warp_place(&block->warps[turn], block_threads_of(block, turn),
                   turn < number ? common : stop);
    warp_take_waiting(block->native_call);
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
        Mask threads = block_threads_of(block, call->number);
        uint32_t stop = run ? run(start, threads, ops->len, call) : start;
        if (stop == common && call->waiting_count == 0)
            continue;
        const Op *op = &g_array_index(ops, Op, stop);
        if (block->has_failed)
            return;
        if (call->number > 0 || call->waiting_count > 0 || op->role < OP_EXIT || op->guard) {
            part_ways(block, call->number, common, stop);
            return;
        }
        common = stop;
    }
    block->in_step_place = common + 1;
    if (g_array_index(ops, Op, common).role == OP_EXIT)
        block->live_warps = 0;
}

bool in_step_has_polled(Block *block) {
    bool has_polled = false;
    for (const Warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        has_polled |= warp->schedule->has_polled;
        warp->schedule->has_polled = false;
    }
    return has_polled;
}
