#include "runtime/check/watch/barriers.h"

#include "runtime/shared/twin/instructions.h"

enum { BARRIER_FUEL = 16, MEETING_FUEL = 8 };
// For order.h, these are above every address.
#define BARRIER_PLACES (UINT64_C(1) << 60)
#define CLUSTER_PLACES (UINT64_C(1) << 61)

// Meetings

static void check_members(Warp *warp, const Op *op) {
    const Mask *masks = lanes(warp, op->slots[0]);
    Mask outside = 0;
    EVERY_LANE (lane)
        outside |= ~masks[lane] & 1U << lane;
    if (outside & warp->active)
        run_note(watched_of(warp)->run,
                 &(Sighting){FINDING_NOT_IN_MASK,
                             .first = actor_at(warp, op->data,
                                               (unsigned)__builtin_ctz(outside & warp->active))});
}

static void join_members(Warp *warp, const Op *op) {
    const Mask *masks = lanes(warp, op->slots[0]);
    if (!run_charge(warp, MEETING_FUEL))
        return;
    for (Mask left = warp->active, members; left; left &= ~members) {
        members = masks[__builtin_ctz(left)] | (left & -left);
        order_join_lanes(&watched_of(warp)->order, warp->first_thread / LANES,
                         (members | ~warp->live) == ALL_LANES ? ALL_LANES : members);
    }
}

// Barriers

static void arrive(Warp *warp, const Op *op) {
    Order *order = &watched_of(warp)->order;
    unsigned lane = (unsigned)__builtin_ctz(warp->active);
    uint32_t id = ((const uint32_t *)lanes(warp, op->slots[0]))[lane] % BARRIERS;
    if (!run_charge(warp, BARRIER_FUEL) || !op->mode)
        return;
    order_join_lanes(order, warp->first_thread / LANES, ALL_LANES);
    order_release(order, warp->first_thread + lane, BARRIER_PLACES + id, SCOPE_BLOCK, true);
}

// A thread that stores a default and returns at once may share its store with the kernel's last
// line, so that alone is no sign of having skipped a barrier.
VECTORISED static void note_progress(Warp *warp, const Op *op) {
    const Role *role = op->data;
    const Watched *watched = watched_of(warp);
    uint16_t *progress = watched->progress + warp->first_thread, number = (uint16_t)role->number;
    Mask active = role->may_be_merged && !watched->has_passed_barrier ? 0 : warp->active;
    EVERY_LANE (lane)
        progress[lane] = active >> lane & 1 ? number : progress[lane];
}

static const Op *op_awaited(const Warp *warp, unsigned lane) {
    return &g_array_index(warp->block->launch->grid->program->ops, Op,
                          warp->schedule->places[lane] - 1);
}

static Actor waiting_at(const Warp *warp, unsigned lane) {
    const Roles *roles = watched_of(warp)->run->source->roles;
    return actor_at(warp, roles_find(roles, op_awaited(warp, lane)->source), lane);
}

static bool lies_past(const Role *role, const Role *barrier) {
    return barrier->line && role->position > barrier->loop_end &&
           role->line >= barrier->line + (role->kind == ROLE_COMPARISON);
}

// Of the warp's threads, one that waits at another barrier, or ended after working past this one.
static bool find_absent(const Warp *warp, const Op *awaited, Sighting *sighting) {
    const Watched *watched = watched_of(warp);
    const PtxInstruction *barrier = awaited->source;
    bool may_differ = instruction_is(barrier, "barrier") && !ptx_has(barrier, "aligned");
    EACH_LANE (lane, may_differ ? 0 : warp->live) {
        if (op_awaited(warp, lane) == awaited)
            continue;
        sighting->kind = FINDING_BARRIER_ELSEWHERE;
        sighting->second = waiting_at(warp, lane);
        return true;
    }
    EACH_LANE (lane, watched->live_at_barrier[warp->first_thread / LANES] & ~warp->live) {
        const Role *last =
            roles_at(watched->run->source->roles, watched->progress[warp->first_thread + lane]);
        if (!lies_past(last, sighting->first.role))
            continue;
        sighting->kind = FINDING_BARRIER_SKIPPED;
        sighting->second = actor_at(warp, last, lane);
        return true;
    }
    return false;
}

static void look_for_absent(Block *block) {
    Watched *watched = block->observation;
    const Warp *first = &block->warps[__builtin_ctz(block->live_warps)];
    unsigned lane = (unsigned)__builtin_ctz(first->live);
    Sighting sighting = {.first = waiting_at(first, lane)};
    bool is_missed = role_is_named_barrier(sighting.first.role) || watched->has_missed_barrier;
    for (unsigned i = 0; i < block->warp_count; i++) {
        if (!is_missed &&
            (is_missed = find_absent(&block->warps[i], op_awaited(first, lane), &sighting))) {
            run_note(watched->run, &sighting);
            watched->has_missed_barrier = true; // Its threads are out of step at each later one.
        }
        watched->live_at_barrier[i] = block->warps[i].live;
    }
    watched->has_passed_barrier = true;
}

void barriers_pass(Block *block, unsigned id) {
    Order *order = &((Watched *)block->observation)->order;
    bool is_whole = block->live_warps;
    EACH_LANE (number, block->live_warps)
        is_whole &= block->warps[number].schedule->at_barrier[id] == block->warps[number].live;
    if (is_whole) {
        look_for_absent(block);
        order_join_block(order);
        return;
    }
    EACH_LANE (number, order->threads ? block->barriers[id].arrived : 0)
        EACH_LANE (lane, block->warps[number].schedule->at_barrier[id])
            order_acquire(order, number * LANES + lane, BARRIER_PLACES + id, SCOPE_BLOCK, false);
}

// A cluster's barrier

// Others may arrive for the next phase before a thread has left this one.
static uint64_t cluster_place(const Warp *warp, unsigned lane) {
    const Watched *watched = watched_of(warp);
    return CLUSTER_PLACES + (uint64_t)(watched->order.block - warp->block->rank) * 2 +
           (watched->cluster_phases[warp->first_thread / LANES] >> lane & 1);
}

// Its mode is whether it has a fence of its own.
static void arrive_in_cluster(Warp *warp, const Op *op) {
    Order *order = &watched_of(warp)->order;
    order_tick(order);
    EACH_LANE (lane, warp->active)
        order_release(order, warp->first_thread + lane, cluster_place(warp, lane), SCOPE_DEVICE,
                      op->mode);
    run_charge(warp, (int64_t)BARRIER_FUEL * LANES);
}

static void depart_in_cluster(Warp *warp, const Op *op G_GNUC_UNUSED) {
    Watched *watched = watched_of(warp);
    EACH_LANE (lane, warp->active)
        order_acquire(&watched->order, warp->first_thread + lane, cluster_place(warp, lane),
                      SCOPE_DEVICE, false);
    watched->cluster_phases[warp->first_thread / LANES] ^= warp->active;
}

// The grid's barrier. A kernel that has one runs on one thread.

static void compare_phases(Run *run) {
    if (!run->earliest_end.is_known || run->earliest_end.arrivals >= run->latest.arrivals)
        return;
    Actor waiter = run->latest.actor;
    run_note(run, &(Sighting){FINDING_GRID_BARRIER_SKIPPED,
                              waiter,
                              {waiter.role, run->earliest_end.actor.block, 0},
                              .address = 0});
    run->fuel = -1; // The others would wait until it was spent.
}

void barriers_arrive_in_grid(Warp *warp, const Role *role) {
    Watched *watched = watched_of(warp);
    Run *run = watched->run;
    if (++watched->grid_arrivals > run->latest.arrivals)
        run->latest = (GridPhase){actor_at(warp, role, (unsigned)__builtin_ctz(warp->active)),
                                  watched->grid_arrivals, true};
    compare_phases(run);
}

void barriers_end_block(const Block *block) {
    const Watched *watched = block->observation;
    Run *run = watched->run;
    if (!run->is_serial || watched->is_cut || block->launch->has_failed ||
        (run->earliest_end.is_known && run->earliest_end.arrivals <= watched->grid_arrivals))
        return;
    run->earliest_end = (GridPhase){{.block = watched->number}, watched->grid_arrivals, true};
    compare_phases(run);
}

// Taps

static void tap_members(Decoder *decoder, const Role *role, Handler *handler) {
    Slot masks = decoder_source_at(decoder, role->instruction->operand_count - 1, PTX_B32);
    decoder_emit(decoder, (Op){handler, {masks}, .data = role});
}

void barriers_tap_before(Decoder *decoder, const Roles *roles, const Role *role) {
    if ((role->site || role->kind == ROLE_COMPARISON) && roles->first_loop_end &&
        role->position > roles->first_loop_end)
        decoder_emit(decoder, (Op){note_progress, .data = role});
    if (role->kind == ROLE_MEETING)
        tap_members(decoder, role, check_members);
    if (role->kind == ROLE_BARRIER)
        decoder_emit(decoder,
                     (Op){arrive,
                          {decoder_source_at(decoder, ptx_has(role->instruction, "red"), PTX_U32)},
                          .mode = role_is_named_barrier(role)});
}

void barriers_tap_after(Decoder *decoder, const Role *role) {
    if (role->kind == ROLE_MEETING)
        tap_members(decoder, role, join_members);
    if (role->kind == ROLE_CLUSTER_BARRIER)
        decoder_emit(decoder, (Op){ptx_has(role->instruction, "arrive") ? arrive_in_cluster
                                                                        : depart_in_cluster,
                                   .mode = !ptx_has(role->instruction, "relaxed")});
}
