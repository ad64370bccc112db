#include "runtime/check/watch/nans.h"

#include "runtime/shared/twin/instructions.h"

enum { MOST_ORIGINS = 1 << 16, NARROW_TAGS = 62, MOST_BLOCKS_TRACED = 8, TRACING_FUEL = 24 };

// Quiet NaNs, to which a tag is added. The first is one as a half and as a bfloat16.
#define NARROW_NAN UINT64_C(0x7fc0)
#define FLOAT_NAN UINT64_C(0x7fc00000)
#define DOUBLE_NAN UINT64_C(0x7ff8000000000000)

struct Nans {
    GArray *origins;                  // Of Sighting. A wide NaN's tag is its position, from 1.
    unsigned narrow[NARROW_TAGS + 1]; // The wide tag that a narrow one last stood for.
};

Nans *nans_new(void) {
    Nans *nans = g_new0(Nans, 1);
    nans->origins = g_array_new(false, false, sizeof(Sighting));
    return nans;
}

void nans_free(Nans *nans) {
    g_array_unref(nans->origins);
    g_free(nans);
}

// Numbers

static unsigned element_bits(PtxType type) {
    return type == PTX_F16X2 || type == PTX_BF16X2 ? 16 : 8 * (unsigned)ptx_type_bytes(type);
}

static unsigned element_count(PtxType type) {
    return 8 * (unsigned)ptx_type_bytes(type) / element_bits(type);
}

static uint64_t element_of(PtxType type, uint64_t bits, unsigned index) {
    return bits >> index * element_bits(type) & low_bits(element_bits(type));
}

static double value_of(PtxType type, uint64_t element) {
    if (type == PTX_F16 || type == PTX_F16X2)
        return f16_to_float((uint16_t)element);
    if (type == PTX_BF16 || type == PTX_BF16X2)
        return bf16_to_float((uint16_t)element);
    return type == PTX_F64 ? f64_value(element) : f32_value((uint32_t)element);
}

static bool is_nan(PtxType type, uint64_t element) {
    return __builtin_isnan(value_of(type, element));
}

static uint64_t untagged_nan(unsigned bits) {
    return bits == 16 ? NARROW_NAN : bits == 32 ? FLOAT_NAN : DOUBLE_NAN;
}

// 0 if it has none.
static unsigned tag_of(const Nans *nans, unsigned bits, uint64_t element) {
    uint64_t tag = (element & low_bits(bits - 1)) - untagged_nan(bits);
    if (bits == 16)
        return tag <= NARROW_TAGS ? nans->narrow[tag] : 0;
    return tag <= nans->origins->len ? (unsigned)tag : 0;
}

static uint64_t tagged_nan(Nans *nans, unsigned bits, unsigned tag) {
    unsigned narrow = 1 + tag % NARROW_TAGS;
    if (bits == 16)
        nans->narrow[narrow] = tag;
    return untagged_nan(bits) + (bits == 16 ? narrow : tag);
}

// Tracing

static PtxType source_type(const PtxInstruction *instruction) {
    return instruction->types[instruction_is(instruction, "cvt")];
}

static void save_operands(Warp *warp, const Op *op) {
    for (unsigned i = 0; i < op->mode; i++)
        EVERY_LANE (lane)
            watched_of(warp)->operands[i][lane] =
                read_lane(warp, op->slots[i], source_type(op->source), (unsigned)lane);
}

// For an element of the result that is NaN: the tag of the NaN that went into it, or a new one.
static unsigned find_origin(const Warp *warp, const Op *op, unsigned lane, unsigned element) {
    const Watched *watched = watched_of(warp);
    Nans *nans = watched->run->nans;
    PtxType type = source_type(op->source);
    Sighting origin = {FINDING_NAN, .first = actor_at(warp, op->data, lane),
                       .operand_count = op->mode};
    for (unsigned i = 0; i < op->mode; i++) {
        uint64_t operand =
            element_of(type, watched->operands[i][lane], element % element_count(type));
        if (is_nan(type, operand))
            return tag_of(nans, element_bits(type), operand);
        origin.operands[i] = value_of(type, operand);
    }
    return nans->origins->len < MOST_ORIGINS ? g_array_append_val(nans->origins, origin)->len : 0;
}

// A refusal has no operands, and its offset is its NaN.
static void tag_results(Warp *warp, const Op *op) {
    PtxType type = op->source->types[0];
    unsigned bits = element_bits(type);
    if (!run_charge(warp, TRACING_FUEL))
        return;
    EACH_LANE (lane, warp->active) {
        uint64_t result = read_lane(warp, op->slots[0], type, lane);
        for (unsigned i = 0; i < element_count(type); i++) {
            uint64_t element = element_of(type, result, i);
            bool is_new = op->offset ? element == (uint64_t)op->offset : is_nan(type, element);
            unsigned tag = is_new ? find_origin(warp, op, lane, i) : 0;
            if (tag)
                result ^= (element ^ tagged_nan(watched_of(warp)->run->nans, bits, tag))
                          << i * bits;
        }
        write_lane(warp, op->slots[0], type, lane, result);
    }
}

// Stores

static void note_block(Run *run, uint64_t block) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    for (guint i = 0; i < run->nan_blocks->len; i++)
        if (g_array_index(run->nan_blocks, uint64_t, i) == block)
            return;
    if (run->nan_blocks->len < MOST_BLOCKS_TRACED)
        g_array_append_val(run->nan_blocks, block);
}

// Arithmetic gives one NaN for each width, with all its bits set, but for doubles.
static void examine_element(Run *run, Actor actor, unsigned bits, uint64_t element,
                            uint64_t address) {
    uint64_t size = element & low_bits(bits - 1);
    if (size < untagged_nan(bits))
        return;
    unsigned tag = run->nans ? tag_of(run->nans, bits, element) : 0;
    if (!run->nans && (bits == 64 ? size == DOUBLE_NAN : size == low_bits(bits - 1)))
        note_block(run, grid_cluster_of(run->grid, actor.block));
    if (!tag)
        return;
    Sighting sighting = g_array_index(run->nans->origins, Sighting, tag - 1);
    sighting.second = actor;
    sighting.address = address;
    run_note(run, &sighting);
}

void nans_examine_store(Run *run, Actor actor, uint64_t bits, uint64_t address) {
    PtxType type = actor.role->site->access.type;
    unsigned bytes = (unsigned)ptx_type_bytes(type);
    if (bytes > 2)
        examine_element(run, actor, 8 * bytes, bits, address);
    if (!run->source->roles->has_narrow_floats || type == PTX_F32 || type == PTX_F64)
        return;
    for (unsigned at = 0; at + 2 <= bytes; at += 2)
        examine_element(run, actor, 16, (uint16_t)(bits >> 8 * at), address + at);
}

// Divisions

static void check_divisors(Warp *warp, const Op *op) {
    EACH_LANE (lane, warp->active) {
        if (read_lane(warp, op->slots[0], op->source->types[0], lane))
            continue;
        run_note(watched_of(warp)->run,
                 &(Sighting){FINDING_DIVISION, .first = actor_at(warp, op->data, lane)});
        return;
    }
}

// Taps

void nans_tap_before(Decoder *decoder, const Role *role, bool traces) {
    const PtxInstruction *instruction = role->instruction;
    if (role->kind == ROLE_DIVISION && decoder_operand(decoder, 2)->kind == PTX_REGISTER)
        decoder_emit(decoder, (Op){check_divisors,
                                   {decoder_source_at(decoder, 2, instruction->types[0])},
                                   .data = role});
    if (role->kind != ROLE_ARITHMETIC || !traces)
        return;
    Op op = {save_operands, .mode = (uint32_t)instruction->operand_count - 1};
    for (size_t i = 0; i < op.mode; i++)
        op.slots[i] = decoder_source_at(decoder, i + 1, source_type(instruction));
    decoder_emit(decoder, op);
}

void nans_tap_after(Decoder *decoder, const Role *role, bool traces) {
    const PtxInstruction *instruction = role->instruction;
    if (!traces || (role->kind != ROLE_ARITHMETIC && role->kind != ROLE_REFUSAL))
        return;
    Op op = {tag_results, {decoder_source_at(decoder, 0, instruction->types[0])}, .data = role};
    if (role->kind == ROLE_REFUSAL)
        op.offset = (int64_t)role_find_nan(instruction);
    else
        op.mode = (uint32_t)instruction->operand_count - 1;
    decoder_emit(decoder, op);
}
