// Logic, shifts, bit fields and byte permutations.
#include "runtime/cpu/interpreter/integer_forms.h"

UNSIGNED_HANDLERS(and, (a & b))
UNSIGNED_HANDLERS(or, a | b)
UNSIGNED_HANDLERS(xor, a ^ b)
UNSIGNED_HANDLERS(invert, ~a)
UNSIGNED_HANDLERS(cnot, a == 0)

#define SHIFT_HANDLERS(U, S)                                                                       \
    VECTOR_HANDLER(shl_##U, U, U, u32, U, (a << (b % BITS(U))) & -(U)(b < BITS(U)))                \
    VECTOR_HANDLER(shr_##U, U, U, u32, U, (a >> (b % BITS(U))) & -(U)(b < BITS(U)))                \
    VECTOR_HANDLER(shr_##S, U, S, u32, U, a >> MIN(b, BITS(U) - 1))
SHIFT_HANDLERS(u16, s16)
SHIFT_HANDLERS(u32, s32)
SHIFT_HANDLERS(u64, s64)

// The modes of the forms that take a count of bits: what is kept of the count.
#define WRAPS 31U
#define CLAMPS UINT32_MAX

VECTOR_HANDLER(shf_left, u32, u32, u32, u32, (((u64)b << 32 | a) << bit_count(c, op->mode)) >> 32)
VECTOR_HANDLER(shf_right, u32, u32, u32, u32, ((u64)b << 32 | a) >> bit_count(c, op->mode))
SCALAR_HANDLER(bmsk, u32, u32, u32, u32, low_bits(bit_count(b, op->mode)) << bit_count(a, op->mode))
SCALAR_HANDLER(szext_u32, u32, u32, u32, u32, (a & low_bits(bit_count(b, op->mode))))
SCALAR_HANDLER(szext_s32, u32, u32, u32, u32,
               (b & op->mode) ? extend_bits(a, bit_count(b, op->mode), true) : 0)

LANE_HELPER u32 significant_bits(u64 value) {
    return value ? 64 - (u32)__builtin_clzll(value) : 0;
}

static u32 find_top_bit(u64 value, u32 width, bool as_shift) {
    u32 position = significant_bits(value) - 1;
    return value && as_shift ? width - 1 - position : position;
}

static u64 reverse_bits(u64 value) {
    value = (value & 0x5555555555555555) << 1 | (value >> 1 & 0x5555555555555555);
    value = (value & 0x3333333333333333) << 2 | (value >> 2 & 0x3333333333333333);
    value = (value & 0x0f0f0f0f0f0f0f0f) << 4 | (value >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(value);
}

// `value` has been extended to 64 bits by its sign.
static u64 extract_field(u64 value, u32 first, u32 length, bool is_signed) {
    if (length == 0)
        return 0;
    u64 shifted = is_signed ? (u64)((s64)value >> MIN(first, 63)) : first < 64 ? value >> first : 0;
    return (u64)extend_bits(shifted, MIN(length, 64), is_signed);
}

static u64 insert_field(u64 field, u64 into, u32 first, u32 length) {
    if (first >= 64)
        return into;
    u64 mask = low_bits(length) << first;
    return (into & ~mask) | (field << first & mask);
}

#define FIELD_LENGTH (((const u32 *)lanes(warp, op->slots[4]))[lane])
#define FIELD_HANDLERS(U, S, kept)                                                                 \
    VECTOR_HANDLER(popc_##U, u32, U, U, U, count_ones(a) + count_ones((u64)a >> 32))               \
    SCALAR_HANDLER(clz_##U, u32, U, U, U, BITS(U) - significant_bits(a))                           \
    SCALAR_HANDLER(brev_##U, U, U, U, U, reverse_bits(a) >> (64 - BITS(U)))                        \
    SCALAR_HANDLER(bfind_##U, u32, U, U, U, find_top_bit(a, BITS(U), op->mode))                    \
    SCALAR_HANDLER(bfind_##S, u32, S, S, S, find_top_bit(a < 0 ? ~a : a, BITS(U), op->mode))       \
    SCALAR_HANDLER(bfe_##U, U, U, u32, u32, extract_field(a, (b & (kept)), (c & (kept)), false))   \
    SCALAR_HANDLER(bfe_##S, U, S, u32, u32, extract_field(a, (b & (kept)), (c & (kept)), true))    \
    SCALAR_HANDLER(bfi_##U, U, U, U, u32, insert_field(a, b, (c & (kept)), FIELD_LENGTH &(kept)))
FIELD_HANDLERS(u32, s32, 0xff)
FIELD_HANDLERS(u64, s64, 0xff)
#define FOR_WORDS(name) [PTX_B32] = name##_u32, [PTX_B64] = name##_u64
#define FOR_NUMBERS(name)                                                                          \
    [PTX_U32] = name##_u32, [PTX_S32] = name##_s32, [PTX_U64] = name##_u64, [PTX_S64] = name##_s64

// A field whose place is known is a mask, in `offset`, and a shift.
VECTOR_HANDLER(insert_u64, u64, u64, u64, u64,
               (b & ~(u64)op->offset) | (a << op->mode & (u64)op->offset))
VECTOR_HANDLER(insert_u32, u32, u32, u32, u32,
               (b & ~(u32)op->offset) | (a << op->mode & (u32)op->offset))

static bool decode_fixed_insertion(Decoder *decoder, const PtxInstruction *instruction) {
    const PtxOperand *first = decoder_operand(decoder, 3), *length = decoder_operand(decoder, 4);
    PtxType type = instruction->types[0];
    if ((type != PTX_B32 && type != PTX_B64) || first->kind != PTX_INTEGER ||
        length->kind != PTX_INTEGER || first->bits >= 8 * ptx_type_bytes(type) || length->bits > 64)
        return false;
    Op op = {type == PTX_B64 ? insert_u64 : insert_u32, .mode = (u32)first->bits,
             .offset = (s64)insert_field(UINT64_MAX, 0, (u32)first->bits, (u32)length->bits)};
    return decoder_emit_form(decoder, op, "TTT", type);
}

const InstructionRow bit_instructions[] = {{"bfi", decode_fixed_insertion}, {0}};

static u32 find_nth_bit(u32 mask, u32 base, s32 offset) {
    if (offset == 0)
        return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
    s64 left = ABS((s64)offset);
    u32 step = offset > 0 ? 1 : UINT32_MAX;
    for (u32 position = base; position < 32; position += step)
        if (mask >> position & 1 && --left == 0)
            return position;
    return UINT32_MAX;
}
SCALAR_HANDLER(fns, u32, u32, u32, s32, find_nth_bit(a, b, c))

// Each digit of `selector` picks a byte or, with its top bit, that byte's sign.
static u32 permute(u32 low, u32 high, u32 selector) {
    u64 bytes = (u64)high << 32 | low;
    u32 result = 0;
    for (u32 i = 0; i < 4; i++, selector >>= 4) {
        u32 byte = bytes >> (selector & 7) * 8 & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

enum { FORWARD, BACKWARD, REPLICATE_8, CLAMP_LEFT, CLAMP_RIGHT, REPLICATE_16 };
static const u16 selectors[][4] = {
    [FORWARD] = {0x3210, 0x4321, 0x5432, 0x6543},
    [BACKWARD] = {0x5670, 0x6701, 0x7012, 0x0123},
    [REPLICATE_8] = {0x0000, 0x1111, 0x2222, 0x3333},
    [CLAMP_LEFT] = {0x3210, 0x3211, 0x3222, 0x3333},
    [CLAMP_RIGHT] = {0x0000, 0x1110, 0x2210, 0x3210},
    [REPLICATE_16] = {0x1010, 0x3232, 0x1010, 0x3232},
};
SCALAR_HANDLER(prmt, u32, u32, u32, u32, permute(a, b, c))
SCALAR_HANDLER(prmt_mode, u32, u32, u32, u32, permute(a, b, selectors[op->mode][c & 3]))

const IntegerForm bit_forms[] = {
    {"and", "TTT", {FOR_BITS(and)}, 0},
    {"or", "TTT", {FOR_BITS(or)}, 0},
    {"xor", "TTT", {FOR_BITS(xor)}, 0},
    {"not", "TT", {FOR_BITS(invert)}, 0},
    {"cnot", "TT", {FOR_BITS(cnot)}, 0},
    {"shl", "TTU", {FOR_BITS(shl)}, 0},
    {"shr", "TTU", {FOR_BITS(shr), FOR_EACH_SIGN(shr)}, 0},
    {"shf.l.wrap", "TTTU", {[PTX_B32] = shf_left}, WRAPS},
    {"shf.l.clamp", "TTTU", {[PTX_B32] = shf_left}, CLAMPS},
    {"shf.r.wrap", "TTTU", {[PTX_B32] = shf_right}, WRAPS},
    {"shf.r.clamp", "TTTU", {[PTX_B32] = shf_right}, CLAMPS},
    {"bmsk.wrap", "TUU", {[PTX_B32] = bmsk}, WRAPS},
    {"bmsk.clamp", "TUU", {[PTX_B32] = bmsk}, CLAMPS},
    {"szext.wrap", "TTU", {[PTX_U32] = szext_u32, [PTX_S32] = szext_s32}, WRAPS},
    {"szext.clamp", "TTU", {[PTX_U32] = szext_u32, [PTX_S32] = szext_s32}, CLAMPS},
    {"popc", "UT", {FOR_WORDS(popc)}, 0},
    {"clz", "UT", {FOR_WORDS(clz)}, 0},
    {"brev", "TT", {FOR_WORDS(brev)}, 0},
    {"bfind", "UT", {FOR_NUMBERS(bfind)}, false},
    {"bfind.shiftamt", "UT", {FOR_NUMBERS(bfind)}, true},
    {"bfe", "TTUU", {FOR_NUMBERS(bfe)}, 0},
    {"bfi", "TTTUU", {FOR_WORDS(bfi)}, 0},
    {"fns", "TTUU", {[PTX_B32] = fns}, 0},
    {"prmt", "TTTT", {[PTX_B32] = prmt}, 0},
    {"prmt.f4e", "TTTT", {[PTX_B32] = prmt_mode}, FORWARD},
    {"prmt.b4e", "TTTT", {[PTX_B32] = prmt_mode}, BACKWARD},
    {"prmt.rc8", "TTTT", {[PTX_B32] = prmt_mode}, REPLICATE_8},
    {"prmt.ecl", "TTTT", {[PTX_B32] = prmt_mode}, CLAMP_LEFT},
    {"prmt.ecr", "TTTT", {[PTX_B32] = prmt_mode}, CLAMP_RIGHT},
    {"prmt.rc16", "TTTT", {[PTX_B32] = prmt_mode}, REPLICATE_16},
    {0},
};
