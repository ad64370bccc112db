// The instructions by which the threads of a warp exchange values or wait for each other.
//
// Those with a member mask share their slots: the value, predicate and mask are where SLOT_* say.
#include "runtime/cpu/interpreter/block.h"
#include "runtime/cpu/interpreter/decoder.h"

enum { SLOT_RESULT, SLOT_PREDICATE, SLOT_MEMBERS, SLOT_VALUE, SLOT_LANE, SLOT_BOUNDS };

// What each member brought, and who the members of each lane are.
typedef struct {
    const uint64_t *values;
    const Mask *masks;
    Mask live;
} Meeting;

static uint64_t lane_value(const Warp *warp, Slot slot, PtxType type, int lane) {
    return type == PTX_PRED ? read_mask(warp, slot) >> lane & 1 : read_lane(warp, slot, type, lane);
}

// False if the handler must return, to be run again.
LANE_HELPER bool meet(Warp *warp, const Op *op, PtxType type, uint64_t *brought, Meeting *meeting) {
    EVERY_LANE (lane) {
        brought[lane] = lane_value(warp, op->slots[SLOT_VALUE], type, lane);
    }
    meeting->masks = lanes(warp, op->slots[SLOT_MEMBERS]);
    meeting->values = warp_meet(warp, op, meeting->masks, brought);
    meeting->live = warp->live;
    return meeting->values != NULL;
}

LANE_HELPER Mask members_of(const Meeting *meeting, size_t lane) {
    return meeting->masks[lane] & meeting->live;
}

static Mask lanes_holding(const Meeting *meeting, uint64_t value) {
    Mask holders = 0;
    EACH_LANE (lane, meeting->live) {
        holders |= (Mask)(meeting->values[lane] == value) << lane;
    }
    return holders;
}

// Fills in the slots of a first operand that is `d` or `d|p`, and emits `op`.
static bool emit_with_targets(Decoder *decoder, Op op) {
    const PtxOperand *target = decoder_operand(decoder, 0);
    bool is_pair = target->kind == PTX_PAIR;
    op.slots[SLOT_RESULT] = decoder_target(decoder, is_pair ? &target->items[0] : target, PTX_B32);
    op.slots[SLOT_PREDICATE] =
        is_pair ? decoder_target(decoder, &target->items[1], PTX_PRED) : decoder_temporary(decoder);
    return decoder_emit(decoder, op);
}

// shfl.sync

typedef enum { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX } Shuffle;

// The lane to read, or -1 if it is out of range. `bounds` has a clamp, and above it a mask of the
// bits that pick a segment of the warp.
LANE_HELPER int shuffle_source(Shuffle shuffle, int lane, uint32_t operand, uint32_t bounds) {
    int distance = (int)(operand & 31), segment = (int)(bounds >> 8 & 31);
    int limit = (lane & segment) | ((int)(bounds & 31) & ~segment);
    if (shuffle == SHUFFLE_UP)
        return lane - distance >= limit ? lane - distance : -1;
    int source = shuffle == SHUFFLE_DOWN        ? lane + distance
                 : shuffle == SHUFFLE_BUTTERFLY ? lane ^ distance
                                                : (lane & segment) | (distance & ~segment);
    return source <= limit ? source : -1;
}

// Whether the whole warp is here and takes part, so that there is nobody to meet.
LANE_HELPER bool is_whole_warp(const Warp *warp, const Op *op) {
    const Mask *masks = lanes(warp, op->slots[SLOT_MEMBERS]);
    Mask members = warp->active;
    EVERY_LANE (lane)
        members &= masks[lane];
    return members == ALL_LANES;
}

// No compiler makes a processor's own shuffles of the loop, and only gcc can be asked for them. The
// next load would wait for stores that are narrower than it.
LANE_HELPER void permute(uint32_t *results, const uint32_t *values, const uint32_t *sources) {
#if defined(__x86_64__) && !defined(__clang__)
    typedef uint32_t Half __attribute__((vector_size(2 * LANES), aligned(4)));
    typedef uint32_t Quarter __attribute__((vector_size(LANES), aligned(4)));
    const Half *halves = (const Half *)values;
    const Quarter *quarters = (const Quarter *)values;
    if (__builtin_cpu_supports("avx512f")) {
        for (int i = 0; i < 2; i++)
            ((Half *)results)[i] =
                __builtin_shuffle(halves[0], halves[1], ((const Half *)sources)[i]);
        return;
    }
    for (int i = 0; i < 4; i++) {
        Quarter at = ((const Quarter *)sources)[i], is_low = (Quarter)(at < HALF_LANES);
        ((Quarter *)results)[i] = (__builtin_shuffle(quarters[0], quarters[1], at) & is_low) |
                                  (__builtin_shuffle(quarters[2], quarters[3], at) & ~is_low);
    }
#else
    EVERY_LANE (lane)
        results[lane] = values[sources[lane]];
#endif
}

// The Op's `offset` says whether its predicate is unread.
LANE_HELPER void shuffle_whole_warp(Warp *warp, const Op *op) {
    Shuffle mode = op->mode;
    const uint32_t *operands = lanes(warp, op->slots[SLOT_LANE]),
                   *bounds = lanes(warp, op->slots[SLOT_BOUNDS]);
    uint32_t sources[LANES], results[LANES];
    int found[LANES];
    EVERY_LANE (lane) {
        found[lane] = shuffle_source(mode, lane, operands[lane], bounds[lane]);
        sources[lane] = choose32(found[lane] >= 0, (uint32_t)found[lane], (uint32_t)lane);
    }
    permute(results, lanes(warp, op->slots[SLOT_VALUE]), sources);
    memcpy(lanes(warp, op->slots[SLOT_RESULT]), results, sizeof results);
    if (op->offset)
        return;
    Mask in_range = 0;
    EVERY_LANE (lane)
        in_range |= (Mask)(found[lane] >= 0) << lane;
    write_mask(warp, op->slots[SLOT_PREDICATE], in_range);
}

VECTORISED static void shuffle(Warp *warp, const Op *op) {
    if (is_whole_warp(warp, op)) {
        shuffle_whole_warp(warp, op);
        return;
    }
    uint64_t brought[LANES];
    Meeting meeting;
    if (!meet(warp, op, PTX_B32, brought, &meeting))
        return;
    const uint32_t *operands = lanes(warp, op->slots[SLOT_LANE]);
    const uint32_t *bounds = lanes(warp, op->slots[SLOT_BOUNDS]);
    uint32_t *results = lanes(warp, op->slots[SLOT_RESULT]);
    const Observer *observer = block_observer(warp->block);
    Mask in_range = 0;
    EACH_LANE (lane, warp->active) {
        int source = shuffle_source(op->mode, (int)lane, operands[lane], bounds[lane]);
        in_range |= (Mask)(source >= 0) << lane;
        source = source < 0 ? (int)lane : source;
        bool is_member = members_of(&meeting, lane) >> source & 1;
        results[lane] = is_member  ? (uint32_t)meeting.values[source]
                        : observer ? observer->shuffle_absent(warp, op, lane, (unsigned)source)
                                   : ABSENT_VALUE;
    }
    write_mask(warp, op->slots[SLOT_PREDICATE], in_range);
}

static bool decode_shuffle(Decoder *decoder, const PtxInstruction *instruction) {
    static const char *const modes[] = {"up", "down", "bfly", "idx", NULL};
    int mode = ptx_choice(instruction, modes);
    if (mode < 0 || !ptx_has(instruction, "sync"))
        return false;
    const PtxOperand *target = decoder_operand(decoder, 0);
    bool is_unread = target->kind != PTX_PAIR || decoder_is_unread(decoder, &target->items[1]);
    return emit_with_targets(decoder,
                             (Op){shuffle,
                                  {[SLOT_VALUE] = decoder_source_at(decoder, 1, PTX_B32),
                                   [SLOT_LANE] = decoder_source_at(decoder, 2, PTX_B32),
                                   [SLOT_BOUNDS] = decoder_source_at(decoder, 3, PTX_B32),
                                   [SLOT_MEMBERS] = decoder_source_at(decoder, 4, PTX_B32)},
                                  .mode = (uint32_t)mode,
                                  .offset = is_unread});
}

// vote.sync

typedef enum { VOTE_ALL, VOTE_ANY, VOTE_UNIFORM, VOTE_BALLOT } Vote;

VECTORISED static void vote(Warp *warp, const Op *op) {
    uint64_t brought[LANES];
    Meeting meeting = {.masks = lanes(warp, op->slots[SLOT_MEMBERS]), .live = ALL_LANES};
    bool is_whole = is_whole_warp(warp, op);
    if (!is_whole && !meet(warp, op, PTX_PRED, brought, &meeting))
        return;
    Mask ayes = is_whole ? read_mask(warp, op->slots[SLOT_VALUE]) : lanes_holding(&meeting, true);
    Mask any = 0, not_all = 0;
    uint32_t ballots[LANES];
    EVERY_LANE (lane) {
        ballots[lane] = ayes & members_of(&meeting, lane);
        any |= (Mask)(ballots[lane] != 0) << lane;
        not_all |= (Mask)(ballots[lane] != members_of(&meeting, lane)) << lane;
    }
    const Mask carried[] = {
        [VOTE_ALL] = ~not_all, [VOTE_ANY] = any, [VOTE_UNIFORM] = ~(any & not_all)};
    if (op->mode == VOTE_BALLOT)
        write32(warp, op->slots[SLOT_RESULT], ballots);
    else
        write_mask(warp, op->slots[SLOT_RESULT], carried[op->mode]);
}

static bool decode_vote(Decoder *decoder, const PtxInstruction *instruction) {
    static const char *const modes[] = {"all", "any", "uni", "ballot", NULL};
    int mode = ptx_choice(instruction, modes);
    if (mode < 0 || !ptx_has(instruction, "sync"))
        return false;
    PtxType type = mode == VOTE_BALLOT ? PTX_B32 : PTX_PRED;
    return decoder_emit(decoder, (Op){vote,
                                      {[SLOT_VALUE] = decoder_source_at(decoder, 1, PTX_PRED),
                                       [SLOT_MEMBERS] = decoder_source_at(decoder, 2, PTX_B32),
                                       [SLOT_RESULT] = decoder_target_at(decoder, 0, type)},
                                      .mode = (uint32_t)mode});
}

// match.sync, whose mode is whether all must match.

static void match(Warp *warp, const Op *op) {
    uint64_t brought[LANES];
    Meeting meeting;
    if (!meet(warp, op, op->source->types[0], brought, &meeting))
        return;
    uint32_t *results = lanes(warp, op->slots[SLOT_RESULT]);
    Mask unanimous = 0;
    EACH_LANE (lane, warp->active) {
        Mask members = members_of(&meeting, lane);
        Mask peers = members & lanes_holding(&meeting, meeting.values[lane]);
        unanimous |= (Mask)(peers == members) << lane;
        results[lane] = op->mode && peers != members ? 0 : peers;
    }
    write_mask(warp, op->slots[SLOT_PREDICATE], unanimous);
}

static bool decode_match(Decoder *decoder, const PtxInstruction *instruction) {
    static const char *const modes[] = {"any", "all", NULL};
    int mode = ptx_choice(instruction, modes);
    PtxType type = instruction->types[0];
    if (mode < 0 || (type != PTX_B32 && type != PTX_B64))
        return false;
    return emit_with_targets(decoder,
                             (Op){match,
                                  {[SLOT_VALUE] = decoder_source_at(decoder, 1, type),
                                   [SLOT_MEMBERS] = decoder_source_at(decoder, 2, PTX_B32)},
                                  .mode = (uint32_t)mode});
}

// redux.sync

typedef enum { REDUCE_ADD, REDUCE_MIN, REDUCE_MAX, REDUCE_AND, REDUCE_OR, REDUCE_XOR } Reduction;

// With `flip`, signed numbers are ordered as unsigned ones.
LANE_HELPER uint32_t fold(const Op *op, const uint64_t *values, Mask members) {
    uint32_t flip = op->source->types[0] == PTX_S32 ? 1U << 31 : 0;
    uint32_t sum = 0, least = UINT32_MAX, most = 0, all = UINT32_MAX, any = 0, odd = 0;
    EVERY_LANE (lane) {
        uint32_t is_member = -(members >> lane & 1), value = (uint32_t)values[lane];
        sum += value & is_member;
        least = MIN(least, (value ^ flip) | ~is_member);
        most = MAX(most, (value ^ flip) & is_member);
        all &= value | ~is_member;
        any |= value & is_member;
        odd ^= value & is_member;
    }
    const uint32_t results[] = {
        [REDUCE_ADD] = sum, [REDUCE_MIN] = least ^ flip, [REDUCE_MAX] = most ^ flip,
        [REDUCE_AND] = all, [REDUCE_OR] = any,           [REDUCE_XOR] = odd};
    return results[op->mode];
}

VECTORISED static void reduce(Warp *warp, const Op *op) {
    uint64_t brought[LANES];
    Meeting meeting;
    if (!meet(warp, op, PTX_B32, brought, &meeting))
        return;
    uint32_t *results = lanes(warp, op->slots[SLOT_RESULT]), total = 0;
    Mask folded = 0;
    if (is_whole_warp(warp, op)) {
        total = fold(op, meeting.values, ALL_LANES);
        EVERY_LANE (lane)
            results[lane] = total;
        return;
    }
    EACH_LANE (lane, warp->active) {
        Mask members = members_of(&meeting, lane) | 1U << lane;
        if (members != folded)
            total = fold(op, meeting.values, members);
        folded = members;
        results[lane] = total;
    }
}

static bool decode_reduce(Decoder *decoder, const PtxInstruction *instruction) {
    static const char *const modes[] = {"add", "min", "max", "and", "or", "xor", NULL};
    int mode = ptx_choice(instruction, modes);
    PtxType type = instruction->types[0];
    if (mode < 0 || (type != PTX_B32 && type != PTX_U32 && type != PTX_S32))
        return false;
    return emit_with_targets(decoder,
                             (Op){reduce,
                                  {[SLOT_VALUE] = decoder_source_at(decoder, 1, type),
                                   [SLOT_MEMBERS] = decoder_source_at(decoder, 2, PTX_B32)},
                                  .mode = (uint32_t)mode});
}

// Those that bring no value

static void elect(Warp *warp, const Op *op) {
    const Mask *masks = lanes(warp, op->slots[SLOT_MEMBERS]);
    if (!warp_meet(warp, op, masks, NULL))
        return;
    uint32_t *leaders = lanes(warp, op->slots[SLOT_RESULT]);
    Mask elected = 0;
    EACH_LANE (lane, warp->active) {
        leaders[lane] = (uint32_t)__builtin_ctz((masks[lane] & warp->live) | 1U << lane);
        elected |= (Mask)(leaders[lane] == lane) << lane;
    }
    write_mask(warp, op->slots[SLOT_PREDICATE], elected);
}

static bool decode_elect(Decoder *decoder, G_GNUC_UNUSED const PtxInstruction *instruction) {
    return emit_with_targets(
        decoder, (Op){elect, .slots[SLOT_MEMBERS] = decoder_source_at(decoder, 1, PTX_B32)});
}

static void synchronise(Warp *warp, const Op *op) {
    warp_meet(warp, op, lanes(warp, op->slots[SLOT_MEMBERS]), NULL);
}

static bool decode_warp_barrier(Decoder *decoder, const PtxInstruction *instruction) {
    return ptx_has(instruction, "warp") &&
           decoder_emit(decoder, (Op){synchronise, .slots[SLOT_MEMBERS] =
                                                       decoder_source_at(decoder, 0, PTX_B32)});
}

static void active_mask(Warp *warp, const Op *op) {
    uint32_t *results = lanes(warp, op->slots[SLOT_RESULT]);
    EACH_LANE (lane, warp->active) {
        results[lane] = warp->active;
    }
}

static bool decode_active_mask(Decoder *decoder, G_GNUC_UNUSED const PtxInstruction *instruction) {
    return emit_with_targets(decoder, (Op){.run = active_mask});
}

const InstructionRow collective_instructions[] = {
    {"shfl", decode_shuffle},
    {"vote", decode_vote},
    {"match", decode_match},
    {"redux", decode_reduce},
    {"elect", decode_elect},
    {"bar", decode_warp_barrier},
    {"activemask", decode_active_mask},
    {0},
};
