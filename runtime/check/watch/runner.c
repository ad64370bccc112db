#include "runtime/check/watch/runner.h"

#include "runtime/base/running.h"
#include "runtime/check/watch/accesses.h"
#include "runtime/check/watch/barriers.h"
#include "runtime/check/watch/nans.h"
#include "runtime/check/watch/races.h"
#include "runtime/cpu/interpreter/decoding.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/peaks.h"
#include "runtime/shared/twin/instructions.h"

enum { WARP_FUEL = 100, LONGEST_CHARGE = 256, FEW_BLOCKS = 64 };

// Taps

typedef struct {
    const Slice *addresses;
    const Roles *roles;
    Taps taps;
    unsigned uncharged; // The fuel of the instructions since the last Op that uses some up.
} Tapping;

static void charge(Warp *warp, const Op *op) {
    run_charge(warp, op->mode);
}

// A product of matrices costs as much as the arithmetic that it stands for.
static unsigned fuel_of(const PtxInstruction *instruction) {
    bool is_matrix = instruction_is(instruction, "mma") || instruction_is(instruction, "wmma");
    return 1 + (is_matrix ? (unsigned)math_flops_of(instruction, &(MathKind){0}) : 0);
}

static void tap_before(void *state, Decoder *decoder, const PtxInstruction *instruction) {
    Tapping *tapping = state;
    const PtxFunction *function = decoder->routine->function;
    size_t index =
        (size_t)((uintptr_t)instruction - (uintptr_t)function->instructions) / sizeof *instruction;
    bool loops = operands_jump_back(instruction->operands, instruction->operand_count, index);
    tapping->uncharged += fuel_of(instruction);
    if (tapping->uncharged >= LONGEST_CHARGE || loops || instruction_is(instruction, "call") ||
        instruction_is(instruction, "ret")) {
        decoder_emit(decoder, (Op){charge, .mode = tapping->uncharged});
        tapping->uncharged = 0;
    }
    if (tapping->taps.own) {
        tapping->taps.own(tapping->taps.state, decoder, instruction);
        return;
    }
    for (const Role *role = roles_find(tapping->roles, instruction); role;
         role = roles_next(tapping->roles, role)) {
        barriers_tap_before(decoder, tapping->roles, role);
        accesses_tap_before(decoder, role);
        nans_tap_before(decoder, role, tapping->taps.traces_nans);
    }
}

static void tap_after(void *state, Decoder *decoder, const PtxInstruction *instruction) {
    const Tapping *tapping = state;
    for (const Role *role = roles_find(tapping->roles, instruction); role && !tapping->taps.own;
         role = roles_next(tapping->roles, role)) {
        barriers_tap_after(decoder, role);
        accesses_tap_after(decoder, role);
        nans_tap_after(decoder, role, tapping->taps.traces_nans);
    }
}

static void stop_at(Warp *warp, const Op *op) {
    g_autofree char *words = g_strconcat("the check cannot follow ", op->source->spelling, NULL);
    run_give_up(warp, op, g_intern_string(words));
}

static void note_made_up(Warp *warp, const Op *op G_GNUC_UNUSED) {
    watched_of(warp)->run->has_made_up_values = true;
}

static void make_up(Decoder *decoder, const PtxOperand *target) {
    for (size_t i = 0; i < target->item_count; i++)
        make_up(decoder, &target->items[i]);
    if (target->kind != PTX_REGISTER)
        return;
    PtxType type = decoder_register_type(decoder, target);
    decoder_assign(decoder, target, decoder_constant(decoder, 0, type), type);
}

// Whether the kernel's accesses are the same without it.
static bool may_skip(const Slice *addresses, const PtxFunction *function,
                     const PtxInstruction *instruction) {
    static const char *const computing[] = {"mma", "wmma", "ldmatrix", "stmatrix", "movmatrix",
                                            "cvt", "tex",  "tld4",     "txq",      "suld",
                                            "suq", "atom", "red",      "redux",    NULL};
    guint position = 0;
    return instruction_is_one_of(instruction, computing) && !ptx_has(instruction, "async") &&
           g_ptr_array_find(addresses->facts->program.functions, function, &position) &&
           addresses->fates[position][instruction - function->instructions] == FATE_DROPPED;
}

static void tap_instead(void *state, Decoder *decoder, const PtxInstruction *instruction) {
    const Tapping *tapping = state;
    if (!may_skip(tapping->addresses, decoder->routine->function, instruction)) {
        decoder_emit(decoder, (Op){.run = stop_at});
        return;
    }
    if (instruction_target(instruction))
        make_up(decoder, instruction_target(instruction));
    decoder_emit(decoder, (Op){.run = note_made_up});
}

Program *runner_decode(const Slice *addresses, const Roles *roles, const uint64_t *variables,
                       Taps taps) {
    const TwinProgram *program = &addresses->facts->program;
    Tapping tapping = {addresses, roles, taps, 0};
    return program_decode(program->module, program->entry, variables,
                          &(Tap){tap_before, tap_after, tap_instead, &tapping});
}

// Observing

static Run *run_of(const Block *block) {
    return block_observer(block)->state;
}

static Piece start_shared(const Block *block) {
    uint64_t size = MIN(block->shared_bytes, block->reserved_shared_offset);
    return (Piece){.size = size,
                   .bytes = block->shared_memory,
                   .states = memset(g_malloc(size + 1), BYTE_UNWRITTEN, size),
                   .unwritten = size,
                   .granule_bytes = run_of(block)->shared_granule_bytes};
}

// A block may have half of the fuel that is left, so that the first gets far and the others start.
static uint64_t begin_block(Block *block, uint64_t position) {
    Run *run = run_of(block);
    const Roles *roles = run->source->roles;
    dim3 size = run->grid->block;
    Watched *watched = block->observation = g_new0(Watched, 1);
    block->observed_ns = 0;
    watched->run = run;
    watched->number = run_block_number(run, position);
    watched->own_channels = roles->signals && !run->channels ? channels_new() : NULL;
    watched->order = order_start((uint32_t)position, size.x * size.y * size.z,
                                 run->channels ? run->channels : watched->own_channels);
    watched->shared = start_shared(block);
    watched->progress = g_new0(uint16_t, (size_t)block->warp_count * LANES);
    memset(watched->live_at_barrier, 0xff, sizeof watched->live_at_barrier);
    if (run->fuel != INT64_MAX)
        run->fuel -= (int64_t)block->warp_count * WARP_FUEL;
    watched->fuel = position + block->cluster->size < run->block_count ? run->fuel / 2 : run->fuel;
    return watched->number;
}

static void end_block(Block *block) {
    barriers_end_block(block);
    g_autofree Watched *watched = g_steal_pointer(&block->observation);
    Run *run = watched->run;
    order_clear(&watched->order);
    g_clear_pointer(&watched->own_channels, channels_free);
    piece_clear(&watched->shared);
    g_free(watched->progress);
    if (run->is_serial)
        run->progress_us = g_get_monotonic_time();
    if (run->fuel < 0 || (run->stops_at_error && run->has_error))
        run->is_cut = block->launch->has_failed = true;
}

static uint64_t allocate(Block *block, uint64_t bytes) {
    return mirror_allocate(run_of(block)->mirror, bytes);
}

static void print(Block *block, const char *text) {
    Run *run = run_of(block);
    if (run->probe.line)
        run->digest += g_str_hash(text);
}

static void complete_copy(Warp *warp, unsigned lane, size_t offset, size_t bytes) {
    if (offset + bytes <= watched_of(warp)->shared.size)
        races_complete_copy(watched_of(warp), warp->first_thread + lane, offset, bytes);
}

static uint32_t shuffle_absent(Warp *warp, const Op *op, unsigned lane, unsigned source) {
    Run *run = watched_of(warp)->run;
    const Role *role = roles_find(run->source->roles, op->source);
    if (run_probes(run, FINDING_STRAY_SHUFFLE, role))
        return run->probe.filler * UINT32_C(0x01010101);
    if (role->own_line)
        run_note(run, &(Sighting){FINDING_STRAY_SHUFFLE, actor_at(warp, role, lane),
                                  actor_at(warp, role, source), .address = 0});
    return 0;
}

// Running

static const char *obstacle_for(const Run *run, const GridFault *fault) {
    if (mirror_is_full(run->mirror) || fault->error.kind == ERROR_OUT_OF_MEMORY)
        return "the host has too little memory";
    if (fault->error.kind == ERROR_BARRIER)
        return "its threads wait for each other for ever";
    return fault->address ? "it uses memory that only the driver knows"
                          : "it does something that only the device can follow";
}

// Only a run that nothing limits, of blocks that do not wait for each other, is worth many threads.
static bool may_spread(Run *run) {
    const Roles *roles = run->source->roles;
    return run->fuel == INT64_MAX && (!run->blocks || run->blocks->len > FEW_BLOCKS) &&
           !roles->signals_globally && !roles->polls && mirror_fetch_all(run->mirror);
}

bool runner_run(Run *run) {
    const Roles *roles = run->source->roles;
    Grid grid = *run->grid;
    run->block_count = run->blocks ? (uint64_t)run->blocks->len * grid_cluster_size(&grid)
                                   : (uint64_t)grid.grid.x * grid.grid.y * grid.grid.z;
    run->time_bits = races_time_bits(run->block_count);
    run->shared_granule_bytes = mirror_granule_bytes(roles, PTX_SHARED, 0);
    run->sightings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    run->mirror = mirror_new(run->source);
    if (!run->time_bits) {
        run->obstacle = "it has too many blocks";
        return true;
    }
    run->is_serial = !may_spread(run);
    run->channels = roles->signals_globally ? channels_new() : NULL;
    run->nans = run->traces_nans ? nans_new() : NULL;
    run->progress_us = g_get_monotonic_time();
    grid.observer =
        &(Observer){run,         run->block_count, run->is_serial,       run->is_backward,
                    begin_block, end_block,        accesses_find_region, allocate,
                    print,       barriers_pass,    complete_copy,        shuffle_absent};
    grid.stop = &this_cell.is_interrupted;
    GridFault fault = {0};
    grid_run(&grid, &fault);
    bool is_interrupted = fault.error.kind == ERROR_INTERRUPT;
    if (fault.error.kind && !run->obstacle)
        run->obstacle = obstacle_for(run, &fault);
    if (run->probe.line)
        run->digest += mirror_digest(run->mirror) + fault.error.kind;
    error_clear(&fault.error);
    g_clear_pointer(&run->channels, channels_free);
    g_clear_pointer(&run->nans, nans_free);
    return !is_interrupted;
}
