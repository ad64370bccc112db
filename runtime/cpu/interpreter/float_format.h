// float_format.h: the bits of f16, bf16, tf32, f32 and f64, to and from a double, which holds any
// of them exactly. The thread's rounding mode plays no part.
#pragma once
#include <fenv.h>

#include "runtime/cpu/interpreter/lane_reals.h"
#include "runtime/cpu/interpreter/machine.h"

typedef enum { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP, ROUND_NEAREST_AWAY } Rounding;

// For fesetround, which cannot round away from zero.
static inline int rounding_mode(Rounding rounding) {
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
    return modes[rounding];
}

// Each `type` is a scalar one, and `bits` has nothing above its width.
double float_value(PtxType type, uint64_t bits);
// An f64 is left as it is. For the others, a NaN becomes the canonical one: all ones but the sign.
uint64_t float_round(PtxType type, double value, Rounding rounding);
// The quiet NaN with the sign of `nan` and as much of its payload as fits.
uint64_t float_keep_nan(PtxType type, double nan);
uint64_t float_flush(PtxType type, uint64_t bits); // A subnormal becomes the zero of its sign.
uint64_t float_round_integer(PtxType type, bool is_negative, uint64_t magnitude, Rounding rounding);
// The nearest finite e4m3, or else e5m2. A NaN becomes 0x7f.
uint8_t fp8_round(bool is_e4m3, double value);

static inline uint16_t f16_from_double(double value) {
    return (uint16_t)float_round(PTX_F16, value, ROUND_NEAREST);
}

static inline uint16_t bf16_from_double(double value) {
    return (uint16_t)float_round(PTX_BF16, value, ROUND_NEAREST);
}
