// Integer sums, products, quotients and extremes.
#include "runtime/cpu/interpreter/integer_forms.h"

LANE_HELPER s64 saturate(s64 value) {
    return CLAMP(value, INT32_MIN, INT32_MAX);
}

UNSIGNED_HANDLERS(add, a + b)
UNSIGNED_HANDLERS(sub, a - b)
UNSIGNED_HANDLERS(neg, -a)
SIGNED_HANDLERS(abs, a < 0 ? -a : a)
UNSIGNED_HANDLERS(min, MIN(a, b))
SIGNED_HANDLERS(min, MIN(a, b))
UNSIGNED_HANDLERS(max, MAX(a, b))
SIGNED_HANDLERS(max, MAX(a, b))
UNSIGNED_HANDLERS(sad, c + (a < b ? b - a : a - b))
SIGNED_HANDLERS(sad, c + (a < b ? b - a : a - b))
SCALAR_HANDLER(add_sat, u32, s32, s32, s32, saturate((s64)a + b))
SCALAR_HANDLER(sub_sat, u32, s32, s32, s32, saturate((s64)a - b))
SCALAR_HANDLER(min_relu, u32, s32, s32, s32, MAX(MIN(a, b), 0))
SCALAR_HANDLER(max_relu, u32, s32, s32, s32, MAX(MAX(a, b), 0))

// The expression sees each half of the sources in turn, as `x` and `y`.
#define PAIR_HANDLER(name, T, expression)                                                          \
    LANE_HELPER u32 name##_half(T x, T y) {                                                        \
        return (u16)(expression);                                                                  \
    }                                                                                              \
    SCALAR_HANDLER(name, u32, u32, u32, u32,                                                       \
                   name##_half((T)a, (T)b) | name##_half((T)(a >> 16), (T)(b >> 16)) << 16)
PAIR_HANDLER(add_16x2, u16, x + y)
PAIR_HANDLER(min_u16x2, u16, MIN(x, y))
PAIR_HANDLER(min_s16x2, s16, MIN(x, y))
PAIR_HANDLER(max_u16x2, u16, MAX(x, y))
PAIR_HANDLER(max_s16x2, s16, MAX(x, y))
PAIR_HANDLER(min_relu_s16x2, s16, MAX(MIN(x, y), 0))
PAIR_HANDLER(max_relu_s16x2, s16, MAX(MAX(x, y), 0))

UNSIGNED_HANDLERS(mul_lo, 1U * a * b)
UNSIGNED_HANDLERS(mad_lo, 1U * a * b + c)

#define HIGH_PRODUCT_HANDLERS(HANDLER, T, D, Wide)                                                 \
    HANDLER(mul_hi_##T, D, T, T, T, ((Wide)a * b) >> BITS(T))                                      \
    SCALAR_HANDLER(mad_hi_##T, D, T, T, T, (((Wide)a * b) >> BITS(T)) + c)
HIGH_PRODUCT_HANDLERS(SCALAR_HANDLER, u16, u16, u32)
HIGH_PRODUCT_HANDLERS(SCALAR_HANDLER, s16, u16, s32)
HIGH_PRODUCT_HANDLERS(VECTOR_HANDLER, u32, u32, u64)
HIGH_PRODUCT_HANDLERS(VECTOR_HANDLER, s32, u32, s64)
HIGH_PRODUCT_HANDLERS(SCALAR_HANDLER, u64, u64, u128)
HIGH_PRODUCT_HANDLERS(SCALAR_HANDLER, s64, u64, s128)
SCALAR_HANDLER(mad_hi_sat, u32, s32, s32, s32, saturate((((s64)a * b) >> 32) + c))

#define WIDE_PRODUCT_HANDLERS(T, D, Wide)                                                          \
    VECTOR_HANDLER(mul_wide_##T, D, T, T, T, ((Wide)a * b))                                        \
    VECTOR_HANDLER(mad_wide_##T, D, T, T, D, ((Wide)a * b) + c)
WIDE_PRODUCT_HANDLERS(u16, u32, u32)
WIDE_PRODUCT_HANDLERS(s16, u32, s32)
WIDE_PRODUCT_HANDLERS(u32, u64, u64)
WIDE_PRODUCT_HANDLERS(s32, u64, s64)
#define FOR_WIDENING(name)                                                                         \
    [PTX_U16] = name##_u16, [PTX_S16] = name##_s16, [PTX_U32] = name##_u32, [PTX_S32] = name##_s32

// The 32 bits from bit `first` of a 48-bit product.
LANE_HELPER s32 product24(u32 a, u32 b, bool is_signed, u32 first) {
    return (s32)((extend_bits(a, 24, is_signed) * extend_bits(b, 24, is_signed)) >> first);
}
SCALAR_HANDLER(mul24_u32, u32, u32, u32, u32, product24(a, b, false, op->mode))
SCALAR_HANDLER(mul24_s32, u32, u32, u32, u32, product24(a, b, true, op->mode))
SCALAR_HANDLER(mad24_u32, u32, u32, u32, u32, product24(a, b, false, op->mode) + c)
SCALAR_HANDLER(mad24_s32, u32, u32, u32, u32, product24(a, b, true, op->mode) + c)
SCALAR_HANDLER(mad24_sat, u32, u32, u32, s32, saturate((s64)product24(a, b, true, op->mode) + c))

// A GPU answers a zero divisor with all ones, for the remainder too.
#define DIVISION_HANDLERS(HANDLER, T, D, quotient)                                                 \
    HANDLER(div_##T, D, T, T, T, quotient(a, b) | -(u32)(b == 0))                                  \
    HANDLER(rem_##T, D, T, T, T, (a - quotient(a, b) * b) | -(u32)(b == 0))
DIVISION_HANDLERS(SCALAR_HANDLER, u16, u16, quotient32)
DIVISION_HANDLERS(SCALAR_HANDLER, s16, u16, signed_quotient32)
DIVISION_HANDLERS(VECTOR_HANDLER, u32, u32, quotient32)
DIVISION_HANDLERS(VECTOR_HANDLER, s32, u32, signed_quotient32)

SCALAR_HANDLER(div_u64, u64, u64, u64, u64, b ? a / b : UINT64_MAX)
SCALAR_HANDLER(rem_u64, u64, u64, u64, u64, b ? a % b : UINT64_MAX)
SCALAR_HANDLER(div_s64, u64, s64, s64, s64, !b ? UINT64_MAX : (u64)(b == -1 ? -a : a / b))
SCALAR_HANDLER(rem_s64, u64, s64, s64, s64, !b ? UINT64_MAX : (u64)(b == -1 ? 0 : a % b))

const IntegerForm arithmetic_forms[] = {
    {"add", "TTT", {FOR_ANY_SIGN(add), [PTX_U16X2] = add_16x2, [PTX_S16X2] = add_16x2}, 0},
    {"add.sat", "TTT", {[PTX_S32] = add_sat}, 0},
    {"sub", "TTT", {FOR_ANY_SIGN(sub)}, 0},
    {"sub.sat", "TTT", {[PTX_S32] = sub_sat}, 0},
    {"neg", "TT", {FOR_ANY_SIGN(neg)}, 0},
    {"abs", "TT", {FOR_SIGNED(abs)}, 0},
    {"min", "TTT", {FOR_EACH_SIGN(min), [PTX_U16X2] = min_u16x2, [PTX_S16X2] = min_s16x2}, 0},
    {"max", "TTT", {FOR_EACH_SIGN(max), [PTX_U16X2] = max_u16x2, [PTX_S16X2] = max_s16x2}, 0},
    {"min.relu", "TTT", {[PTX_S32] = min_relu, [PTX_S16X2] = min_relu_s16x2}, 0},
    {"max.relu", "TTT", {[PTX_S32] = max_relu, [PTX_S16X2] = max_relu_s16x2}, 0},
    {"sad", "TTTT", {FOR_EACH_SIGN(sad)}, 0},
    {"mul.lo", "TTT", {FOR_ANY_SIGN(mul_lo)}, 0},
    {"mul.hi", "TTT", {FOR_EACH_SIGN(mul_hi)}, 0},
    {"mul.wide", "WTT", {FOR_WIDENING(mul_wide)}, 0},
    {"mad.lo", "TTTT", {FOR_ANY_SIGN(mad_lo)}, 0},
    {"mad.hi", "TTTT", {FOR_EACH_SIGN(mad_hi)}, 0},
    {"mad.hi.sat", "TTTT", {[PTX_S32] = mad_hi_sat}, 0},
    {"mad.wide", "WTTW", {FOR_WIDENING(mad_wide)}, 0},
    {"mul24.lo", "TTT", {[PTX_U32] = mul24_u32, [PTX_S32] = mul24_s32}, 0},
    {"mul24.hi", "TTT", {[PTX_U32] = mul24_u32, [PTX_S32] = mul24_s32}, 16},
    {"mad24.lo", "TTTT", {[PTX_U32] = mad24_u32, [PTX_S32] = mad24_s32}, 0},
    {"mad24.hi", "TTTT", {[PTX_U32] = mad24_u32, [PTX_S32] = mad24_s32}, 16},
    {"mad24.hi.sat", "TTTT", {[PTX_S32] = mad24_sat}, 16},
    {"div", "TTT", {FOR_EACH_SIGN(div)}, 0},
    {"rem", "TTT", {FOR_EACH_SIGN(rem)}, 0},
    {0},
};

// The carry chain

enum { CARRY_IN = 1, CARRY_OUT = 2, SUBTRACTS = 4, IS_64_BITS = 8 };

// The flag is kept as the hardware's is: after a subtraction it is set if nothing was borrowed.
static void add_with_carry(Warp *warp, const Op *op) {
    bool is_64_bits = op->mode & IS_64_BITS, subtracts = op->mode & SUBTRACTS;
    Mask carries = op->mode & CARRY_IN ? read_mask(warp, op->slots[3]) : -(Mask)subtracts;
    Mask carried = 0;
    EACH_LANE (lane, warp->active) {
        u32 carry = carries >> lane & 1;
        if (is_64_bits) {
            SOURCE(a, u64, 1, lane);
            SOURCE(b, u64, 2, lane);
            u128 sum = (u128)a + (subtracts ? ~b : b) + carry;
            ((u64 *)lanes(warp, op->slots[0]))[lane] = (u64)sum;
            carried |= (Mask)(sum >> 64) << lane;
        } else {
            SOURCE(a, u32, 1, lane);
            SOURCE(b, u32, 2, lane);
            u64 sum = (u64)a + (subtracts ? ~b : b) + carry;
            ((u32 *)lanes(warp, op->slots[0]))[lane] = (u32)sum;
            carried |= (Mask)(sum >> 32) << lane;
        }
    }
    if (op->mode & CARRY_OUT)
        write_mask(warp, op->slots[3], carried);
}

static bool decode_carry(Decoder *decoder, const PtxInstruction *instruction) {
    static Handler *const products[][PTX_TYPE_COUNT] = {{FOR_ANY_SIGN(mul_lo)},
                                                        {FOR_EACH_SIGN(mul_hi)}};
    PtxType type = instruction->types[0];
    const char *opcode = instruction->opcode;
    u32 mode = (g_str_has_suffix(opcode, "c") ? CARRY_IN : 0) |
               (ptx_has(instruction, "cc") ? CARRY_OUT : 0);
    if (!mode || !products[0][type])
        return false;
    mode |= (g_str_has_prefix(opcode, "sub") ? SUBTRACTS : 0) |
            (ptx_type_bytes(type) == sizeof(u64) ? IS_64_BITS : 0);

    Slot a = decoder_source_at(decoder, 1, type);
    Slot b = decoder_source_at(decoder, 2, type);
    if (g_str_has_prefix(opcode, "mad")) {
        Slot product = decoder_temporary(decoder);
        decoder_emit(decoder, (Op){.run = products[ptx_has(instruction, "hi")][type],
                                   .slots = {product, a, b}});
        a = product;
        b = decoder_source_at(decoder, 3, type);
    }
    Slot sum = decoder_target_at(decoder, 0, type);
    return decoder_emit(
        decoder,
        (Op){.run = add_with_carry, .slots = {sum, a, b, decoder_carry(decoder)}, .mode = mode});
}

// Dot products

enum { A_IS_SIGNED = 1, B_IS_SIGNED = 2, HAS_TWO_TERMS = 4, TAKES_HIGH_BYTES = 8 };

static u32 dot_product(u32 a, u32 b, u32 mode) {
    u32 terms = mode & HAS_TWO_TERMS ? 2 : 4, bits = 32 / terms, sum = 0;
    if (mode & TAKES_HIGH_BYTES)
        b >>= 16;
    for (u32 i = 0; i < terms; i++)
        sum += (u32)(extend_bits(a >> (bits * i), bits, mode & A_IS_SIGNED) *
                     extend_bits(b >> (8 * i), 8, mode & B_IS_SIGNED));
    return sum;
}
SCALAR_HANDLER(dot, u32, u32, u32, u32, dot_product(a, b, op->mode) + c)

static bool decode_dot(Decoder *decoder, const PtxInstruction *instruction) {
    u32 mode = (instruction->types[0] == PTX_S32 ? A_IS_SIGNED : 0) |
               (instruction->types[1] == PTX_S32 ? B_IS_SIGNED : 0) |
               (g_str_equal(instruction->opcode, "dp2a") ? HAS_TWO_TERMS : 0) |
               (ptx_has(instruction, "hi") ? TAKES_HIGH_BYTES : 0);
    return decoder_emit_form(decoder, (Op){.run = dot, .mode = mode}, "TTTT", PTX_B32);
}

const InstructionRow arithmetic_instructions[] = {
    {"add", decode_carry},  {"addc", decode_carry}, {"sub", decode_carry},
    {"subc", decode_carry}, {"mad", decode_carry},  {"madc", decode_carry},
    {"dp4a", decode_dot},   {"dp2a", decode_dot},   {0},
};
