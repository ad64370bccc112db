// lane_reals.h: more of lane_math.h, for the roundings and functions that a processor's vectors
// lack. All expect the default floating-point environment.
#pragma once
#include "runtime/cpu/interpreter/lane_math.h"

#define MAGNITUDE(a) _Generic(a, float : __builtin_fabsf, default : __builtin_fabs)(a)

// Roundings

// An inexact sum goes to its odd neighbour, which is never a tie, so it can be rounded again.
LANE_HELPER double f64_odd_sum(double a, double b) {
    double total = a + b, part = total - a, error = (a - (total - part)) + (b - part);
    uint64_t bits = f64_bits(total), is_inexact = (error < 0) | (error > 0);
    return f64_value((bits - (is_inexact & (bits ^ f64_bits(error)) >> 63)) | is_inexact);
}

LANE_HELPER float f32_towards_zero(double value) {
    return f32_value(f32_bits((float)value) - (MAGNITUDE((float)value) > MAGNITUDE(value)));
}

LANE_HELPER float f32_odd(double value) {
    return f32_value(f32_bits(f32_towards_zero(value)) | ((float)value < value) |
                     ((float)value > value));
}

// Rounds towards minus infinity. The signs make an exact zero negative.
LANE_HELPER float f32_fused_down(double a, double b, double c) {
    double negated = f64_odd_sum(-(a * b), -c);
    uint32_t near = f32_bits((float)negated) ^ 1U << 31;
    return f32_value(near + choose32((float)negated < negated, near >> 31 ? 1 : UINT32_MAX, 0));
}

// An operation with .ftz. `expression` sees the flushed sources as `a`, `b` and `c`. Its `value` is
// flushed if `twice` shows that it would be subnormal with no limit on exponents, as on a GPU.
#define FLUSHING(x, y, z, expression, twice)                                                       \
    __extension__({                                                                                \
        float xs = f32_flushed(x), ys = f32_flushed(y), zs = f32_flushed(z);                       \
        __attribute__((unused)) float a = xs, b = ys, c = zs, value = (float)(expression);         \
        f32_canonical(value) & choose32(MAGNITUDE(twice) < 0x1p-125F, 1U << 31, UINT32_MAX);       \
    })

// The 16-bit formats. Narrowing rounds to nearest even, and makes every NaN 0x7fff, as a GPU does.

LANE_HELPER uint32_t drop_to_nearest_even(uint32_t bits, int count) {
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

LANE_HELPER uint16_t f16_from_float(float value) {
    uint32_t magnitude = f32_bits(value) & INT32_MAX, sign = f32_bits(value) >> 16 & 0x8000;
    uint32_t normal = drop_to_nearest_even(magnitude - (112 << 23), 13);
    // Just above a half, floats are as far apart as an f16's subnormals.
    uint32_t subnormal = f32_bits(f32_value(magnitude) + 0.5F) - f32_bits(0.5F);
    uint32_t bits =
        choose32(magnitude < f32_bits(0x1p-14F), subnormal, normal < 0x7c00 ? normal : 0x7c00);
    return (uint16_t)choose32(value != value, INT16_MAX, sign | bits);
}

LANE_HELPER uint16_t bf16_from_float(float value) {
    return (uint16_t)choose32(value != value, INT16_MAX, drop_to_nearest_even(f32_bits(value), 16));
}

// Both halves of a register. `expression` sees those of the sources as the floats `a`, `b` and `c`.
#define PAIRWISE(format, x, y, z, expression)                                                      \
    __extension__({                                                                                \
        u32 xs = (x), ys = (y), zs = (z);                                                          \
        ONE_OF_PAIR(format, 0, expression) | ONE_OF_PAIR(format, 16, expression);                  \
    })
#define ONE_OF_PAIR(format, shift, expression)                                                     \
    ({                                                                                             \
        __attribute__((unused)) float a = format##_to_float((u16)(xs >> (shift))),                 \
                                      b = format##_to_float((u16)(ys >> (shift))),                 \
                                      c = format##_to_float((u16)(zs >> (shift)));                 \
        (u32) format##_from_float(expression) << (shift);                                          \
    })

// The functions of the .approx instructions. Each reduces its argument, which is a float's value,
// and sums a Taylor series to about 1e-11.

// Adding this rounds a number to a whole one, which is then in the low bits.
static const double ROUNDER = 0x1.8p52;

LANE_HELPER double series_exp2(double a) {
    double x = CHOOSE(a < -200, -200.0, a), bounded = CHOOSE(x > 200, 200.0, x);
    double whole = bounded + ROUNDER, r = (bounded - (whole - ROUNDER)) * 0.6931471805599453,
           q = r * r;
    double even = 1 + q * (1. / 2 + q * (1. / 24 + q * (1. / 720 + q * (1. / 40320))));
    double odd = 1 + q * (1. / 6 + q * (1. / 120 + q * (1. / 5040 + q * (1. / 362880))));
    return (even + r * odd) * f64_value((f64_bits(whole) + 1023) << 52);
}

LANE_HELPER double series_log2(double a) {
    uint64_t biased = (f64_bits(a) + (f64_bits(1) - f64_bits(0.7071067811865476))) >> 52;
    double m = f64_value(f64_bits(a) - ((biased - 1023) << 52)), s = (m - 1) / (m + 1), q = s * s;
    double sum =
        1 +
        q * (1. / 3 + q * (1. / 5 + q * (1. / 7 + q * (1. / 9 + q * (1. / 11 + q * (1. / 13))))));
    double value =
        f64_value(f64_bits(ROUNDER) + biased) - (ROUNDER + 1023) + 2.8853900817779268 * s * sum;
    double outside = CHOOSE(a == 0, -__builtin_inf(), __builtin_nan(""));
    double inside = CHOOSE(a < __builtin_inf(), value, a);
    return CHOOSE(a > 0, inside, outside);
}

// The sine of `a` plus so many `quarters` of a turn.
LANE_HELPER double series_sin(double a, int quarters) {
    double all = a * 0.15915494309189535, turns = quarters ? all + quarters * 0.25 : all;
    double part = CHOOSE(MAGNITUDE(turns) < 0x1p50, turns - (turns + ROUNDER - ROUNDER), turns * 0);
    double folded = CHOOSE(MAGNITUDE(part) > 0.25, __builtin_copysign(0.5, part) - part, part);
    double r = folded * 6.283185307179586, q = -r * r;
    double tail =
        1. / 362880 + q * (1. / 39916800 + q * (1. / 6227020800 + q * (1. / 1307674368000)));
    return r * (1 + q * (1. / 6 + q * (1. / 120 + q * (1. / 5040 + q * tail))));
}
