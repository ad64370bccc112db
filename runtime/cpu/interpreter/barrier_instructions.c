// bar and barrier: sync, arrive and red, on any of a block's sixteen barriers.
#include "runtime/cpu/interpreter/block.h"
#include "runtime/cpu/interpreter/decoder.h"

enum { ID_SLOT, THREADS_SLOT, VOTE_SLOT };
typedef enum { REDUCE_POPC, REDUCE_AND, REDUCE_OR } Reduction;

static unsigned come_to_barrier(Warp *warp, const Op *op) {
    int lane = __builtin_ctz(warp->active);
    unsigned id = ((const uint32_t *)lanes(warp, op->slots[ID_SLOT]))[lane] % BARRIERS;
    Barrier *barrier = &warp->block->barriers[id];
    barrier->threads = ((const uint32_t *)lanes(warp, op->slots[THREADS_SLOT]))[lane];
    if (op->slots[VOTE_SLOT]) {
        barrier->votes_for +=
            (unsigned)__builtin_popcount(read_mask(warp, op->slots[VOTE_SLOT]) & warp->active);
        barrier->votes_cast += (unsigned)__builtin_popcount(warp->active);
    }
    warp->block->pending_barriers |= 1U << id;
    return id;
}

static void wait_at_barrier(Warp *warp, const Op *op) {
    unsigned id = come_to_barrier(warp, op);
    warp->schedule->at_barrier[id] |= warp->active;
    warp->schedule->barriers |= 1U << id;
    warp_suspend(warp, op);
}

static void arrive(Warp *warp, const Op *op) {
    warp->block->barriers[come_to_barrier(warp, op)].arrived |= 1U << warp->first_thread / LANES;
    block_release_barriers(warp->block);
}

static void read_votes(Warp *warp, const Op *op) {
    const Schedule *schedule = warp->schedule;
    uint32_t counts[LANES];
    EVERY_LANE (lane)
        counts[lane] = schedule->votes_for;
    bool holds = op->mode == REDUCE_AND ? schedule->votes_for == schedule->votes_cast
                                        : schedule->votes_for > 0;
    if (op->mode == REDUCE_POPC)
        write32(warp, op->slots[0], counts);
    else
        write_mask(warp, op->slots[0], holds ? ALL_LANES : 0);
}

// bar.sync id, threads?    bar.arrive id, threads    bar.red.op result, id, threads?, vote
static bool decode_barrier(Decoder *decoder, const PtxInstruction *instruction) {
    if (ptx_has(instruction, "warp") || ptx_has(instruction, "cluster"))
        return false;
    int reduction = ptx_choice(instruction, (const char *const[]){"popc", "and", "or", NULL});
    size_t reduces = reduction >= 0, count = instruction->operand_count;
    Op op = {.run = ptx_has(instruction, "arrive") ? arrive : wait_at_barrier};
    op.slots[ID_SLOT] = decoder_source_at(decoder, reduces, PTX_U32);
    op.slots[THREADS_SLOT] = count > 1 + 2 * reduces
                                 ? decoder_source_at(decoder, 1 + reduces, PTX_U32)
                                 : decoder_constant(decoder, 0, PTX_U32);
    if (op.run == wait_at_barrier && count == 1 && instruction->operands[0].kind == PTX_INTEGER)
        op.role = OP_BLOCK_BARRIER;
    if (!reduces)
        return decoder_emit(decoder, op);
    op.slots[VOTE_SLOT] = decoder_source_at(decoder, count - 1, PTX_PRED);
    Slot result = decoder_target_at(decoder, 0, reduction == REDUCE_POPC ? PTX_U32 : PTX_PRED);
    return decoder_emit(decoder, op) &&
           decoder_emit(decoder, (Op){read_votes, {result}, .mode = (uint32_t)reduction});
}

const InstructionRow barrier_instructions[] = {
    {"bar", decode_barrier}, {"barrier", decode_barrier}, {0}};
