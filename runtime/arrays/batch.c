#include "runtime/arrays/batch.h"

#include <math.h>

#include "runtime/shared/float_bits.h"

// Reading

// The first loop is the second with a stride that the compiler knows.
#define DEFINE_READER(name, Stored, value)                                                         \
    VECTORISED static void name(const char *restrict first, int64_t stride_bytes, size_t count,    \
                                double *restrict numbers) {                                        \
        Stored stored;                                                                             \
        if (stride_bytes == sizeof stored) {                                                       \
            for (size_t i = 0; i < count; i++) {                                                   \
                memcpy(&stored, first + i * sizeof stored, sizeof stored);                         \
                numbers[i] = (double)(value);                                                      \
            }                                                                                      \
            return;                                                                                \
        }                                                                                          \
        for (size_t i = 0; i < count; i++) {                                                       \
            memcpy(&stored, first + (int64_t)i * stride_bytes, sizeof stored);                     \
            numbers[i] = (double)(value);                                                          \
        }                                                                                          \
    }

DEFINE_READER(read_bool, uint8_t, stored != 0)
DEFINE_READER(read_i8, int8_t, stored)
DEFINE_READER(read_u8, uint8_t, stored)
DEFINE_READER(read_i16, int16_t, stored)
DEFINE_READER(read_u16, uint16_t, stored)
DEFINE_READER(read_i32, int32_t, stored)
DEFINE_READER(read_u32, uint32_t, stored)
DEFINE_READER(read_i64, int64_t, stored)
DEFINE_READER(read_u64, uint64_t, stored)
DEFINE_READER(read_f16, uint16_t, f16_to_float(stored))
DEFINE_READER(read_bf16, uint16_t, bf16_to_float(stored))
DEFINE_READER(read_f32, float, stored)
DEFINE_READER(read_f64, double, stored)
DEFINE_READER(read_e4m3, uint8_t, e4m3_to_float(stored))
DEFINE_READER(read_e5m2, uint8_t, f16_to_float((uint16_t)(stored << 8)))
DEFINE_READER(read_e8m0, uint8_t, scalar_read(ICUDA_E8M0, &stored))

void batch_read(IcudaScalar scalar, const char *first, int64_t stride_bytes, size_t count,
                double *numbers) {
    static void (*const readers[])(const char *, int64_t, size_t, double *) = {
        [ICUDA_BOOL] = read_bool, [ICUDA_I8] = read_i8,     [ICUDA_U8] = read_u8,
        [ICUDA_I16] = read_i16,   [ICUDA_U16] = read_u16,   [ICUDA_I32] = read_i32,
        [ICUDA_U32] = read_u32,   [ICUDA_I64] = read_i64,   [ICUDA_U64] = read_u64,
        [ICUDA_F16] = read_f16,   [ICUDA_BF16] = read_bf16, [ICUDA_F32] = read_f32,
        [ICUDA_F64] = read_f64,   [ICUDA_E4M3] = read_e4m3, [ICUDA_E5M2] = read_e5m2,
        [ICUDA_E8M0] = read_e8m0,
    };
    readers[scalar](first, stride_bytes, count, numbers);
}

// Summaries. A compiler may not reorder a floating-point reduction, so each lane has its own.

enum { LANES = 32 };

typedef struct {
    double min[LANES], max[LANES], sum[LANES];
} LaneFigures;

ALWAYS_INLINE void add_to_lane(LaneFigures *lanes, int lane, double number, bool is_counted) {
    double low = is_counted ? number : INFINITY, high = is_counted ? number : -INFINITY;
    lanes->min[lane] = low < lanes->min[lane] ? low : lanes->min[lane];
    lanes->max[lane] = high > lanes->max[lane] ? high : lanes->max[lane];
    lanes->sum[lane] += f64_value(choose64(is_counted, f64_bits(number), 0));
}

ALWAYS_INLINE BatchFigures reduce(const double *numbers, size_t count, bool are_finite) {
    LaneFigures lanes;
    for (int lane = 0; lane < LANES; lane++) {
        lanes.min[lane] = INFINITY;
        lanes.max[lane] = -INFINITY;
        lanes.sum[lane] = 0;
    }
    for (; count >= LANES; count -= LANES, numbers += LANES)
#pragma GCC unroll 1
        for (int lane = 0; lane < LANES; lane++)
            add_to_lane(&lanes, lane, numbers[lane], are_finite || isfinite(numbers[lane]));
    for (int lane = 0; lane < (int)count; lane++)
        add_to_lane(&lanes, lane, numbers[lane], are_finite || isfinite(numbers[lane]));
    BatchFigures all = {.min = INFINITY, .max = -INFINITY};
    for (int lane = 0; lane < LANES; lane++) {
        all.min = lanes.min[lane] < all.min ? lanes.min[lane] : all.min;
        all.max = lanes.max[lane] > all.max ? lanes.max[lane] : all.max;
        all.sum += lanes.sum[lane];
    }
    return all;
}

// A sum is finite only if all of its terms are.
VECTORISED BatchFigures batch_summarise(const double *numbers, size_t count) {
    BatchFigures all = reduce(numbers, count, true);
    if (isfinite(all.sum))
        return all;
    all = reduce(numbers, count, false);
    for (size_t i = 0; i < count; i++) {
        all.nans += isnan(numbers[i]) != 0;
        all.infinities += fabs(numbers[i]) == INFINITY;
        all.minus_infinities += numbers[i] == -INFINITY;
    }
    return all;
}

// Signed numbers are moved up by 2^63, which puts them in the order of unsigned ones.
ALWAYS_INLINE WideFigures reduce_wide(uint64_t bias, const char *first, int64_t stride_bytes,
                                      size_t count) {
    uint64_t min = UINT64_MAX, max = 0, low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t number;
        memcpy(&number, first + (int64_t)i * stride_bytes, sizeof number);
        number ^= bias;
        min = MIN(min, number);
        max = MAX(max, number);
        low += (uint32_t)number;
        high += number >> 32;
    }
    return (WideFigures){(long double)min - bias, (long double)max - bias,
                         ((long double)high - (bias >> 32) * count) * 0x1p32L + low};
}

VECTORISED WideFigures batch_summarise_wide(IcudaScalar scalar, const char *first,
                                            int64_t stride_bytes, size_t count) {
    uint64_t bias = scalar == ICUDA_I64 ? UINT64_C(1) << 63 : 0;
    return stride_bytes == sizeof bias ? reduce_wide(bias, first, sizeof bias, count)
                                       : reduce_wide(bias, first, stride_bytes, count);
}
