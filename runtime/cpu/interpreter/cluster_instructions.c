// A cluster's barrier, and the addresses of its blocks' shared memory.
#include "runtime/cpu/interpreter/decoder.h"
#include "runtime/cpu/interpreter/window.h"

// The barrier

static void arrive(Warp *warp, G_GNUC_UNUSED const Op *op) {
    warp->schedule->at_cluster_barrier |= warp->active;
}

static void release_if_complete(const Cluster *cluster) {
    for (unsigned rank = 0; rank < cluster->size; rank++)
        for (unsigned i = 0; i < cluster->blocks[rank]->warp_count; i++) {
            const Warp *warp = &cluster->blocks[rank]->warps[i];
            if (warp->live & ~warp->schedule->at_cluster_barrier)
                return;
        }
    for (unsigned rank = 0; rank < cluster->size; rank++)
        for (unsigned i = 0; i < cluster->blocks[rank]->warp_count; i++) {
            Schedule *schedule = cluster->blocks[rank]->warps[i].schedule;
            schedule->past_cluster_barrier |= schedule->at_cluster_barrier;
            schedule->at_cluster_barrier = 0;
        }
}

// Lanes that must wait end their warp's turn, and try again in the next.
static void await(Warp *warp, const Op *op) {
    Schedule *schedule = warp->schedule;
    if (warp->active & ~schedule->past_cluster_barrier)
        release_if_complete(warp->block->cluster);
    Mask waiting = warp->active & ~schedule->past_cluster_barrier;
    schedule->past_cluster_barrier &= ~warp->active;
    if (!waiting)
        return;
    warp_jump(warp, waiting, warp_place_of(warp, op));
    schedule->deferred |= waiting;
    schedule->fuel = -1;
}

static bool decode_barrier(Decoder *decoder, const PtxInstruction *instruction) {
    return ptx_has(instruction, "cluster") &&
           decoder_emit(decoder, (Op){.run = ptx_has(instruction, "arrive") ? arrive : await});
}

// Addresses. An Op's `offset` is where shared memory starts among them.

static uint64_t offset_at(const Warp *warp, const Op *op, unsigned lane) {
    return read_lane(warp, op->slots[1], op->source->types[0], lane) - (uint64_t)op->offset;
}

static void map_address(Warp *warp, const Op *op) {
    EACH_LANE (lane, warp->active) {
        uint64_t rank = read_lane(warp, op->slots[2], PTX_U32, lane) % MOST_RANK_TAGS;
        uint64_t tag = rank == warp->block->rank ? 0 : rank + 1;
        int64_t offset = (int32_t)offset_at(warp, op, lane);
        offset -= (int64_t)window_rank_tag((uint64_t)offset) << RANK_SHIFT;
        write_lane(warp, op->slots[0], op->source->types[0], lane,
                   (uint64_t)(op->offset + offset) + (tag << RANK_SHIFT));
    }
}

static void get_rank(Warp *warp, const Op *op) {
    EACH_LANE (lane, warp->active) {
        uint64_t tag = window_rank_tag(offset_at(warp, op, lane));
        write_lane(warp, op->slots[0], PTX_U32, lane, tag ? tag - 1 : warp->block->rank);
    }
}

static bool decode_address(Decoder *decoder, const PtxInstruction *instruction) {
    bool maps = g_str_equal(instruction->opcode, "mapa");
    PtxType type = instruction->types[0];
    Op op = {maps ? map_address : get_rank,
             {[1] = decoder_source_at(decoder, 1, type)},
             .offset = instruction->space == PTX_GENERIC ? (int64_t)SHARED_WINDOW : 0};
    if (maps)
        op.slots[2] = decoder_source_at(decoder, 2, PTX_U32);
    op.slots[0] = decoder_target_at(decoder, 0, maps ? type : PTX_U32);
    return decoder_emit(decoder, op);
}

const InstructionRow cluster_instructions[] = {
    {"barrier", decode_barrier}, {"mapa", decode_address}, {"getctarank", decode_address}, {0}};
