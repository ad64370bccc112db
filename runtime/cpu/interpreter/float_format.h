// float_format.h: the bits of f16, bf16, tf32, f32 and f64, to and from a double, which holds any
// of them exactly. The thread's rounding mode plays no part.
#pragma once
#include "runtime/cpu/interpreter/machine.h"
#include "runtime/shared/float_bits.h"

typedef enum { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP, ROUND_NEAREST_AWAY } Rounding;

// Each `type` is a scalar one, and `bits` has nothing above its width.
double float_value(PtxType type, uint64_t bits);
// An f64 is left as it is. For the others, a NaN becomes the canonical one: all ones but the sign.
uint64_t float_round(PtxType type, double value, Rounding rounding);
// The quiet NaN with the sign of `nan` and as much of its payload as fits.
uint64_t float_keep_nan(PtxType type, double nan);
uint64_t float_flush(PtxType type, uint64_t bits); // A subnormal becomes the zero of its sign.
uint64_t float_round_integer(PtxType type, bool is_negative, uint64_t magnitude, Rounding rounding);
