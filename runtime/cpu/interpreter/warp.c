#include "runtime/cpu/interpreter/warp.h"

#include "runtime/cpu/interpreter/block.h"

static const Op *first_op(const Warp *warp) {
    return (const Op *)(const void *)warp->block->launch->grid->program->ops->data;
}

uint32_t warp_place_of(const Warp *warp, const Op *op) {
    return (uint32_t)(op - first_op(warp));
}

LANE_HELPER void set_places(Schedule *schedule, Mask lanes, uint32_t place) {
    schedule->in_step = lanes;
    EVERY_LANE (lane) {
        uint32_t chosen = -(lanes >> lane & 1);
        schedule->places[lane] = (place & chosen) | (schedule->places[lane] & ~chosen);
    }
}

LANE_HELPER uint32_t earliest_place(const Schedule *schedule, Mask lanes) {
    uint32_t earliest = UINT32_MAX;
    EVERY_LANE (lane) {
        uint32_t place = schedule->places[lane] | ((lanes >> lane & 1) - 1);
        earliest = place < earliest ? place : earliest;
    }
    return earliest;
}

VECTORISED void warp_reset(Warp *warp, Mask live, uint32_t place) {
    Schedule *schedule = warp->schedule;
    warp->live = schedule->runnable = schedule->in_step = live;
    schedule->deferred = schedule->at_cluster_barrier = schedule->past_cluster_barrier = 0;
    EVERY_LANE (lane)
        schedule->places[lane] = place;
}

VECTORISED void warp_place(Warp *warp, Mask lanes, uint32_t place) {
    set_places(warp->schedule, lanes, place);
}

Mask warp_take_waiting(NativeCall *call) {
    Mask taken = 0;
    while (call->waiting_count > 0) {
        WaitingLanes waiting = call->waiting[--call->waiting_count];
        warp_place(&call->warps[call->number], waiting.lanes, waiting.place);
        taken |= waiting.lanes;
    }
    return taken;
}

VECTORISED void warp_jump(Warp *warp, Mask lanes, uint32_t place) {
    set_places(warp->schedule, lanes, place);
    warp->schedule->turned |= lanes;
    warp->has_turned = true;
}

void warp_suspend(Warp *warp, const Op *op) {
    warp_jump(warp, warp->active, warp_place_of(warp, op) + 1);
    warp->schedule->runnable &= ~warp->active;
}

void warp_exit(Warp *warp) {
    warp->live &= ~warp->active;
    warp->schedule->runnable &= ~warp->active;
    warp->schedule->turned |= warp->active;
    warp->has_turned = true;
}

// Only a loop ends a turn, so straight code keeps its lanes together however much it polls.
void warp_note_polling(Warp *warp) {
    Schedule *schedule = warp->schedule;
    schedule->fuel = MAX(schedule->fuel - POLLING_FUEL, 0);
    schedule->has_polled = true;
}

void warp_abandon_block(Warp *warp) {
    warp->block->has_failed = warp->has_turned = true;
    warp->schedule->runnable = 0;
}

// Fails the launch, unless another thread has. Takes the fault's error.
static void block_fail(Block *block, GridFault *fault) {
    if (atomic_exchange(&block->launch->has_failed, true))
        error_clear(&fault->error);
    else
        *block->launch->fault = *fault;
}

void warp_fail(Warp *warp, const Op *op, unsigned lane, cudaError_t status, ErrorKind kind,
               const char *format, ...) {
    va_list args;
    va_start(args, format);
    GridFault fault = {status,
                       {kind, .message = g_strdup_vprintf(format, args)},
                       op->source->location,
                       specials_thread_index(warp, lane),
                       warp->block->index,
                       warp->block->bad_address};
    va_end(args);
    block_fail(warp->block, &fault);
    warp_abandon_block(warp);
}

VECTORISED const uint64_t *warp_meet(Warp *warp, const Op *op, const Mask *masks,
                                     const uint64_t *values) {
    Schedule *schedule = warp->schedule;
    Mask active = warp->active, needed = 0;
    EVERY_LANE (lane)
        needed |= masks[lane] & -(active >> lane & 1);
    if (values && active == ALL_LANES)
        memcpy(schedule->values, values, sizeof schedule->values);
    else if (values)
        EACH_LANE (lane, active)
            schedule->values[lane] = values[lane];
    if (schedule->is_meeting_over || !(needed & warp->live & ~active))
        return schedule->values;
    EACH_LANE (lane, active)
        schedule->members[lane] = masks[lane];
    schedule->meeting |= active;
    warp_suspend(warp, op);
    return NULL;
}

// Every member finishes its instruction before any goes on, and so before any value is overwritten.
static void end_meeting(Warp *warp, Mask members) {
    Schedule *schedule = warp->schedule;
    schedule->meeting &= ~members;
    schedule->runnable |= members;
    schedule->is_meeting_over = true;
    for (; members; members &= ~warp->active) {
        uint32_t place = schedule->places[__builtin_ctz(members)];
        const Op *op = first_op(warp) + place - 1;
        warp->active = members & lanes_with(schedule->places, place);
        op->run(warp, op);
    }
    schedule->is_meeting_over = false;
}

static const char *spelling_awaited(const Warp *warp, unsigned lane) {
    return first_op(warp)[warp->schedule->places[lane] - 1].source->spelling;
}

// As on a GPU, lanes meet only at instructions of one spelling, with one mask.
static void end_complete_meetings(Warp *warp) {
    Schedule *schedule = warp->schedule;
    for (Mask left = schedule->meeting, present = 0; left; left &= ~present) {
        Mask members = schedule->members[__builtin_ctz(left)];
        const char *spelling = spelling_awaited(warp, (unsigned)__builtin_ctz(left));
        present = 0;
        EACH_LANE (lane, left)
            if (schedule->members[lane] == members &&
                g_str_equal(spelling_awaited(warp, lane), spelling))
                present |= 1U << lane;
        if (!(members & warp->live & ~present))
            end_meeting(warp, present);
    }
}

// Returns the place where native code has stopped, and leaves in `group` the lanes that are there.
LANE_HELPER uint32_t run_native(Warp *warp, Mask *group, uint32_t place, uint32_t limit) {
    const Block *block = warp->block;
    NativeCall *call = block->native_call;
    call->number = call->last = warp->first_thread / LANES;
    call->fuel = warp->schedule->fuel;
    place = block->native->entries[place](place, *group, limit, call);
    warp->schedule->fuel = call->fuel;
    if (call->waiting_count > 0) {
        *group &= ~warp_take_waiting(call);
        warp->has_turned = true;
    }
    return place;
}

// Runs `group` from `op` until it splits, stops or gets to `limit`, where other lanes wait. Returns
// where those of it that have not been turned go on from.
LANE_HELPER const Op *run_group(Warp *warp, Mask *group, const Op *op, const Op *limit,
                                const NativeCode *native) {
    Schedule *schedule = warp->schedule;
    const Op *ops = first_op(warp);
    do {
        if (native && native->entries[op - ops] && op->role != OP_MEETING) {
            op = ops + run_native(warp, group, (uint32_t)(op - ops), (uint32_t)(limit - ops));
            if (warp->has_turned || schedule->fuel < 0)
                break;
            continue;
        }
        Mask active = warp_guarded(warp, op, *group);
        if (!active) {
            op++;
        } else if (op->run) {
            warp->active = active;
            op->run(warp, op);
            op++;
            if (warp->has_turned)
                break;
        } else {
            const Op *target = ops + op->offset;
            bool is_out_of_fuel = target <= op && --schedule->fuel < 0;
            if (active != *group) {
                set_places(schedule, active, (uint32_t)op->offset);
                schedule->turned = active;
                return op + 1;
            }
            op = target;
            if (is_out_of_fuel)
                break;
        }
    } while (op < limit);
    return op;
}

LANE_HELPER Mask choose_group(Schedule *schedule) {
    if (!(schedule->runnable & ~schedule->in_step))
        return schedule->runnable;
    if (!(schedule->runnable & ~schedule->deferred))
        schedule->deferred = 0;
    return schedule->runnable &
           lanes_with(schedule->places,
                      earliest_place(schedule, schedule->runnable & ~schedule->deferred));
}

// Of a group that has just branched back, those that did.
static Mask spinning_lanes(const Schedule *schedule, Mask group) {
    return schedule->turned ? schedule->turned : group;
}

VECTORISED void warp_run(Warp *warp) {
    Schedule *schedule = warp->schedule;
    const Op *ops = first_op(warp);
    const Op *end = ops + warp->block->launch->grid->program->ops->len;
    const NativeCode *native = warp->block->native;
    schedule->fuel = TURN_FUEL;
    schedule->has_polled = false;
    while (schedule->runnable) {
        Mask group = choose_group(schedule);
        uint32_t place = schedule->places[__builtin_ctz(group)];
        schedule->deferred &= ~group;
        Mask others = schedule->runnable & ~schedule->deferred & ~group;
        schedule->turned = 0;
        warp->has_turned = false;
        const Op *limit = others ? ops + earliest_place(schedule, others) : end;
        // With a copy of its own, the interpreter's loop never asks for native code.
        const Op *next = native ? run_group(warp, &group, ops + place, limit, native)
                                : run_group(warp, &group, ops + place, limit, NULL);
        if (group & ~schedule->turned)
            set_places(schedule, group & ~schedule->turned, (uint32_t)(next - ops));
        if (schedule->meeting && !warp->block->has_failed)
            end_complete_meetings(warp);
        if (schedule->fuel < 0) {
            schedule->deferred |= schedule->has_polled ? spinning_lanes(schedule, group) : 0;
            return;
        }
    }
}
