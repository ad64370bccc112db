// half.h: narrowing to the 16-bit floating-point formats. It rounds once, to nearest even, and
// makes every NaN 0x7fff, as a GPU does. These expect the default floating-point environment.
#pragma once
#include "runtime/cpu/interpreter/float_format.h"

// These have no branches, so that a lane loop around them is vectorised.
LANE_HELPER uint32_t drop_to_nearest_even(uint32_t bits, int count) {
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

LANE_HELPER uint16_t f16_from_float(float value) {
    uint32_t magnitude = f32_bits(value) & INT32_MAX, sign = f32_bits(value) >> 16 & 0x8000;
    uint32_t normal = drop_to_nearest_even(magnitude - (112 << 23), 13);
    // Just above a half, floats are as far apart as an f16's subnormals.
    uint32_t subnormal = f32_bits(f32_value(magnitude) + 0.5F) - f32_bits(0.5F);
    uint32_t bits = choose32(magnitude < f32_bits(0x1p-14F), subnormal, MIN(normal, 0x7c00));
    return (uint16_t)choose32(value != value, INT16_MAX, sign | bits);
}

LANE_HELPER uint16_t bf16_from_float(float value) {
    return (uint16_t)choose32(value != value, INT16_MAX, drop_to_nearest_even(f32_bits(value), 16));
}

static inline uint16_t f16_from_double(double value) {
    return (uint16_t)float_round(PTX_F16, value, ROUND_NEAREST);
}

static inline uint16_t bf16_from_double(double value) {
    return (uint16_t)float_round(PTX_BF16, value, ROUND_NEAREST);
}
