// half.h: the 16-bit floating-point formats. Narrowing rounds once, to nearest even, and makes
// every NaN 0x7fff, as a GPU does.
#pragma once
#include "runtime/cpu/float_format.h"

static inline float f16_to_float(uint16_t bits) {
    return (float)float_value(PTX_F16, bits);
}

static inline float bf16_to_float(uint16_t bits) {
    return (float)float_value(PTX_BF16, bits);
}

static inline uint16_t f16_from_double(double value) {
    return (uint16_t)float_round(PTX_F16, value, ROUND_NEAREST);
}

static inline uint16_t bf16_from_double(double value) {
    return (uint16_t)float_round(PTX_BF16, value, ROUND_NEAREST);
}
