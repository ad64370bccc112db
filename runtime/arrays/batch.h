// batch.h: vectorised loops over an array's numbers, a batch at a time.
#pragma once
#include <stdint.h>

#include "runtime/arrays/scalars.h"

enum { BATCH_COUNT = 1024 }; // Few enough for the first cache, and for exact sums of integers.

// As scalar_read, for `count` numbers. Only 64-bit integers may be rounded.
void batch_read(IcudaScalar scalar, const char *first, int64_t stride_bytes, size_t count,
                double *numbers);

// The first three are of the finite numbers. The sum may have overflowed.
typedef struct {
    double min, max, sum;
    uint64_t nans, infinities, minus_infinities;
} BatchFigures;

BatchFigures batch_summarise(const double *numbers, size_t count);

// Exactly, for ICUDA_I64 and ICUDA_U64. `count` is neither 0 nor over 2^32.
typedef struct {
    long double min, max, sum;
} WideFigures;

WideFigures batch_summarise_wide(IcudaScalar scalar, const char *first, int64_t stride_bytes,
                                 size_t count);
