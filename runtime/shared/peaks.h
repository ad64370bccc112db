// peaks.h: the most that a GPU can move and compute in a second.
#pragma once
#include "runtime/shared/ptx/module.h"

typedef enum {
    MATH_FP16,
    MATH_FP32,
    MATH_FP64,
    // On tensor cores:
    MATH_TENSOR_8,
    MATH_TENSOR_16,
    MATH_TENSOR_TF32,
    MATH_TENSOR_FP64,
    MATH_KINDS,
} MathKind;

const char *math_kind_name(MathKind kind); // "FP32", "tensor FP16"
// What one lane does when it executes `instruction`; 0 if that is no such arithmetic. A fused
// multiply-add counts as two.
double math_flops_of(const PtxInstruction *instruction, MathKind *kind);

// 0 where it is unknown.
typedef struct {
    double bytes_per_s, flops_per_s[MATH_KINDS];
} Peaks;

// The flops of one multiprocessor in one cycle.
int peaks_flops_per_cycle(int arch, MathKind kind);
