#include "runtime/cpu/interpreter/block.h"

#include <stdlib.h>

#include "runtime/cpu/interpreter/in_step.h"
#include "runtime/cpu/interpreter/native_service.h"
#include "runtime/shared/numbers.h"

// What memory holds before a thread writes it: a NaN as a float, and no plausible count or address.
enum { UNWRITTEN_BYTE = 0xFF, MEMORY_ALIGNMENT = 64 };
enum { ROUNDS_PER_TURN = 256, TURNS_PER_SITE = 128 };
enum { RESERVED_SHARED_BYTES = 1024 }; // Where cooperative groups keep the barriers of large tiles.

static char *allocate(size_t bytes) {
    return aligned_alloc(MEMORY_ALIGNMENT, bytes - bytes % MEMORY_ALIGNMENT + MEMORY_ALIGNMENT);
}

LANE_HELPER void fill_register(Warp *warp, const Preset *preset, uint64_t value) {
    char *place = warp->registers + preset->slot;
    if (preset->lane_bytes == 0)
        *(Mask *)(void *)place = (Mask)value;
    else if (preset->lane_bytes == 4)
        EVERY_LANE (lane)
            ((uint32_t *)(void *)place)[lane] = (uint32_t)value;
    else
        EVERY_LANE (lane)
            ((uint64_t *)(void *)place)[lane] = value;
}

static void fill_preset(Warp *warp, const Preset *preset) {
    uint64_t value = preset->bits;
    if (preset->kind == PRESET_SPECIAL) {
        EVERY_LANE (lane) {
            value = preset->special->read(warp, (unsigned)lane, preset->special->detail);
            memcpy(warp->registers + preset->slot + (size_t)lane * preset->lane_bytes, &value,
                   preset->lane_bytes);
        }
        return;
    }
    if (preset->kind == PRESET_PARAMETER) {
        value = 0;
        memcpy(&value, (const char *)warp->block->launch->grid->parameters + preset->bits,
               preset->bytes);
    }
    fill_register(warp, preset, value);
}

static bool set_up_warp(Block *block, unsigned number) {
    const Launch *launch = block->launch;
    const Program *program = launch->grid->program;
    Warp *warp = &block->warps[number];
    *warp = (Warp){.registers = allocate(program->register_bytes),
                   .schedule = g_new0(Schedule, 1),
                   .block = block,
                   .first_thread = number * LANES,
                   .local_memory = allocate(launch->local_bytes * LANES)};
    if (!warp->registers || !warp->local_memory)
        return false;
    EVERY_LANE (lane)
        memset(warp->local_memory + (size_t)lane * launch->local_bytes, UNWRITTEN_BYTE,
               program->frames.local_bytes);
    if (block_observer(block)) // A register that is never set then reads alike in each run.
        memset(warp->registers, 0, program->register_bytes);
    memset(warp->registers + program->frame_pointer, 0, LANES * sizeof(uint64_t));
    for (guint i = 0; i < program->presets->len; i++)
        fill_preset(warp, &g_array_index(program->presets, Preset, i));
    return true;
}

static unsigned thread_count(const Grid *grid) {
    return grid->block.x * grid->block.y * grid->block.z;
}

Block *block_new(Launch *launch, const Cluster *cluster, unsigned rank) {
    const Grid *grid = launch->grid;
    const Frames *frames = &grid->program->frames;
    Block *block = g_new0(Block, 1);
    block->launch = launch;
    block->cluster = cluster;
    block->rank = rank;
    block->shared_bytes = grid->shared_bytes ? frames->dynamic_shared_offset + grid->shared_bytes
                                             : frames->shared_bytes;
    block->reserved_shared_offset = round_up(block->shared_bytes, SHARED_ALIGNMENT);
    if (frames->uses_reserved_shared)
        block->shared_bytes = block->reserved_shared_offset + RESERVED_SHARED_BYTES;
    block->shared_memory = allocate(block->shared_bytes);
    block->warp_count = divide_up(thread_count(grid), LANES);
    block->last_warp_lanes = ALL_LANES >> (block->warp_count * LANES - thread_count(grid));
    block->warps = g_new0(Warp, block->warp_count);
    bool ok = block->shared_memory != NULL;
    for (unsigned i = 0; ok && i < block->warp_count; i++)
        ok = set_up_warp(block, i);
    if (!ok)
        g_clear_pointer(&block, block_free);
    return block;
}

void block_free(Block *block) {
    backlog_finish(block->backlog);
    for (Warp *warp = block->warps; warp < block->warps + block->warp_count && warp->schedule;
         warp++) {
        g_free(warp->schedule->calls.rows);
        g_clear_pointer(&warp->pending_copies, g_array_unref);
        g_free(warp->schedule);
        free(warp->registers);
        free(warp->local_memory);
    }
    native_service_free(block->native_call);
    g_free(block->warps);
    free(block->shared_memory);
    g_free(block);
}

// Sites are forgotten from time to time, since another stream may free their memory.
static void prepare_native(Block *block) {
    Upgrade *upgrade = block->launch->grid->upgrade;
    if (block->native) {
        if (++block->native_turns % TURNS_PER_SITE == 0)
            block_forget_sites(block);
        return;
    }
    const NativeCode *code = upgrade ? upgrade->code : NULL;
    if (code && (block->native_call = native_service_new(block, code)))
        block->native = code;
}

VECTORISED void block_start(Block *block, uint64_t number) {
    const Grid *grid = block->launch->grid;
    uint64_t row = number / grid->grid.x;
    block->number = number;
    memset(block->shared_memory, UNWRITTEN_BYTE, block->shared_bytes);
    block->index = (uint3){(unsigned)(number % grid->grid.x), (unsigned)(row % grid->grid.y),
                           (unsigned)(row / grid->grid.y)};
    block->live_warps = UINT32_MAX >> (32 - block->warp_count);
    for (unsigned left = block->pending_barriers; left; left &= left - 1)
        block->barriers[__builtin_ctz(left)] = (Barrier){0};
    block->pending_barriers = 0;
    const GArray *presets = grid->program->block_presets;
    for (guint i = 0; i < presets->len; i++) {
        const Preset *preset = &g_array_index(presets, Preset, i);
        uint64_t value = preset->special->read(block->warps, 0, preset->special->detail);
        for (unsigned j = 0; j < block->warp_count; j++)
            fill_register(&block->warps[j], preset, value);
    }
    for (unsigned j = 0; j < block->warp_count; j++) {
        block->warps[j].live = block_threads_of(block, j);
        g_clear_pointer(&block->warps[j].pending_copies, g_array_unref);
    }
    if (!block->native)
        prepare_native(block);
    block->in_step_place = 0;
    block->is_in_step = true;
    // The blocks of a cluster look at each other's Schedules.
    if (!block->native || block->cluster->size > 1)
        in_step_leave(block);
}

static void release(Block *block, unsigned id) {
    Barrier *barrier = &block->barriers[id];
    if (block_observer(block))
        block_observer(block)->pass_barrier(block, id);
    EACH_LANE (number, barrier->arrived) {
        Schedule *schedule = block->warps[number].schedule;
        if (!schedule->at_barrier[id])
            continue; // It only arrived, and went on.
        schedule->runnable |= schedule->at_barrier[id];
        schedule->at_barrier[id] = 0;
        schedule->barriers &= ~(1U << id);
        schedule->votes_for = barrier->votes_for;
        schedule->votes_cast = barrier->votes_cast;
    }
    *barrier = (Barrier){0};
    block->pending_barriers &= ~(1U << id);
}

// As in hardware, a barrier counts whole warps, and does not wait for threads that have exited.
void block_release_barriers(Block *block) {
    EACH_LANE (id, block->pending_barriers) {
        const Barrier *barrier = &block->barriers[id];
        if (!(block->live_warps & ~barrier->arrived) ||
            (barrier->threads &&
             (unsigned)__builtin_popcount(barrier->arrived) * LANES >= barrier->threads))
            release(block, id);
    }
}

static void note_stopped(Block *block, unsigned number) {
    const Warp *warp = &block->warps[number];
    const Schedule *schedule = warp->schedule;
    if (!warp->live)
        block->live_warps &= ~(1U << number);
    EACH_LANE (id, schedule->barriers)
        if (schedule->at_barrier[id] == warp->live)
            block->barriers[id].arrived |= 1U << number;
    if (block->pending_barriers)
        block_release_barriers(block);
}

static void fail_as_stuck(Block *block) {
    Warp *warp = &block->warps[__builtin_ctz(block->live_warps)];
    EACH_LANE (number, block->live_warps)
        if (block->warps[number].schedule->meeting)
            warp = &block->warps[number];
    Mask meeting = warp->schedule->meeting;
    unsigned lane = (unsigned)__builtin_ctz(meeting ? meeting : warp->live);
    const Op *op =
        &g_array_index(block->launch->grid->program->ops, Op, warp->schedule->places[lane] - 1);
    warp_fail(warp, op, lane, cudaErrorLaunchFailure, ERROR_BARRIER, "waits for ever %s",
              meeting ? "for a lane that its mask names and that never comes"
                      : "at a barrier that other threads never reach");
}

// Each warp runs as far as it can before the next starts, which is what shows a missing barrier.
BlockState block_run(Block *block) {
    bool has_polled = false;
    bool is_backward = block_observer(block) && block_observer(block)->is_backward;
    prepare_native(block);
    for (int round = 1; block->is_in_step && block->live_warps; round++) {
        if (round > ROUNDS_PER_TURN)
            return in_step_has_polled(block) ? BLOCK_POLLING : BLOCK_WORKING;
        in_step_run(block);
        if (block->has_failed)
            return BLOCK_ENDED;
    }
    for (int round = 1; block->live_warps; round++) {
        bool has_run = false, wants_more = false;
        for (unsigned turn = 0; turn < block->warp_count; turn++) {
            unsigned number = is_backward ? block->warp_count - 1 - turn : turn;
            Warp *warp = &block->warps[number];
            if (!warp->schedule->runnable)
                continue;
            warp_run(warp);
            if (block->has_failed)
                return BLOCK_ENDED;
            has_run = true;
            has_polled |= warp->schedule->has_polled;
            wants_more |= warp->schedule->runnable != 0;
            if (!warp->schedule->runnable)
                note_stopped(block, number);
        }
        if (!has_run) {
            fail_as_stuck(block);
            return BLOCK_ENDED;
        }
        // A loop with a barrier in it never uses up a turn, and may be endless too.
        if (block->live_warps && (wants_more || round == ROUNDS_PER_TURN))
            return has_polled ? BLOCK_POLLING : BLOCK_WORKING;
    }
    return BLOCK_ENDED;
}
