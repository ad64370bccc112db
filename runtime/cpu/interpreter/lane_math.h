// lane_math.h: what the expressions of instructions may call and still become native code, which is
// compiled with the text of this file. Nothing here has a branch, so that lane loops are
// vectorised.
#pragma once
#include "runtime/cpu/interpreter/native_call.h"

typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
__extension__ typedef unsigned __int128 u128;
__extension__ typedef __int128 s128;

// Doubles divide 32-bit numbers exactly and, unlike integers, in vectors. The half outweighs the
// reciprocal's error, and a divisor that all lanes share then costs one division.
LANE_HELPER u32 quotient32(u32 a, u32 b) {
    return (u32)(((double)a + 0.5) * (1 / (double)(b | (b == 0))));
}

LANE_HELPER u32 signed_quotient32(s32 a, s32 b) {
    u32 sign = (u32)((a ^ b) >> 31);
    return (quotient32((u32)(a < 0 ? -a : a), (u32)(b < 0 ? -b : b)) ^ sign) - sign;
}

LANE_HELPER u32 bit_count(u32 count, u32 mode) {
    return (count & mode) < 32 ? count & mode : 32;
}

LANE_HELPER u32 count_ones(u32 bits) {
    u32 pairs = bits - (bits >> 1 & 0x55555555);
    u32 nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333);
    u32 bytes = (nibbles + (nibbles >> 4)) & 0x0f0f0f0f, halves = bytes + (bytes >> 8);
    return (halves + (halves >> 16)) & 63;
}

LANE_HELPER u32 choose_bits(u32 condition, u32 if_set, u32 if_clear) {
    return (condition & if_set) | (~condition & if_clear);
}

LANE_HELPER u32 look_up1(u32 table, u32 c) {
    return choose_bits(c, -(table >> 1 & 1), -(table & 1));
}

LANE_HELPER u32 look_up2(u32 table, u32 b, u32 c) {
    return choose_bits(b, look_up1(table >> 2, c), look_up1(table, c));
}

LANE_HELPER u32 look_up3(u32 table, u32 a, u32 b, u32 c) {
    return choose_bits(a, look_up2(table >> 4, b, c), look_up2(table, b, c));
}

LANE_HELPER uint32_t f32_canonical(float value) {
    return choose32(value != value, INT32_MAX, f32_bits(value));
}

LANE_HELPER float f32_flushed(float value) {
    uint32_t bits = f32_bits(value);
    return f32_value(choose32(bits & 0x7f800000, bits, bits & 0x80000000));
}

static const uint64_t QUIET = UINT64_C(1) << 51, INVALID = UINT64_C(0xfff8) << 48;

// Unlike the narrower types, an f64 NaN passes its payload on.
LANE_HELPER uint64_t f64_result(double value, double a, double b, double c) {
    uint64_t nan = choose64(a != a, f64_bits(a), INVALID);
    nan = choose64(c != c, f64_bits(c), nan);
    nan = choose64(b != b, f64_bits(b), nan);
    return choose64(value != value, nan | QUIET, f64_bits(value));
}

// Whether a is before b, which for -0 and +0 it is.
#define PRECEDES(a, b) (((a) < (b)) | (((a) == (b)) & (copysign(1.0F, a) < 0)))
#define CHOOSE(condition, yes, no)                                                                 \
    _Generic(yes, float                                                                            \
             : f32_value(choose32(condition, f32_bits(yes), f32_bits(no))), double                 \
             : f64_value(choose64(condition, f64_bits(yes), f64_bits(no))))

// A comparison is the set of relations for which it holds.
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
// With UNORDERED, a comparison is the negation of the one that has the other relations.
#define IS_RELATED(a, b, set)                                                                      \
    (IS_ORDERED_AS(a, b, (set)&UNORDERED ? ~(set) : (set)) ^ !!((set)&UNORDERED))
#define IS_ORDERED_AS(a, b, set)                                                                   \
    ((!!((set)&LESS) & ((a) < (b))) | (!!((set)&EQUAL) & ((a) == (b))) |                           \
     (!!((set)&GREATER) & ((a) > (b))))

// A conversion towards zero that saturates at `limit`, the first number that does not fit. The cast
// sees only numbers that do fit, since any other is undefined.
#define FITS(a, low, limit) ((int)((a) > (__typeof__(a))(low)) & (int)((a) < (limit)))
#define TRUNCATE(a, Int, width, limit, low, high, nan)                                             \
    choose##width(FITS(a, low, limit), (Int)CHOOSE(FITS(a, low, limit), a, (__typeof__(a))0),      \
                  choose##width((a) != (a), nan, choose##width((a) > 0, high, low)))
