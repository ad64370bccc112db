// summary_abi.h: what the worker and the kernels of summary.h pass each other, and the arithmetic
// that both do. C includes it too.
#pragma once

#ifdef __CUDACC__
#define ICUDA_SUMMARY_FUNCTION __device__ inline
#else
#define ICUDA_SUMMARY_FUNCTION static inline
#endif

enum {
    ICUDA_SUMMARY_THREADS = 256,
    ICUDA_SUMMARY_TILES = 128 * 128, // The most that there are results for.
    ICUDA_SUMMARY_RANK = 4,
    ICUDA_SUMMARY_SCALE = 128,
    ICUDA_SUMMARY_BINS = 64,
};

// Place p of an axis is in cut p * cuts / length. Tile t has cut t / tile_step % cuts, in which
// thread n takes every `threads`th place from n / thread_step % threads on.
typedef struct {
    unsigned long long length;
    long long stride_bytes;
    unsigned long long position_step; // In the array's row-major order.
    unsigned cuts, tile_step, threads, thread_step;
    int dimension;
} IcudaAxis;

// An array of numbers, cut into boxes. The axis of a thread's innermost loop comes first.
typedef struct {
    unsigned long long base;
    unsigned tiles, threads;
    IcudaAxis axes[ICUDA_SUMMARY_RANK];
} IcudaTiling;

// What one tile holds.
typedef struct {
    unsigned long long min, max; // Of the finite ones, in the array's own format, in the low bytes.
    unsigned long long nans, infinities, minus_infinities, first_nan, first_infinity;
    // The total is low + high * 2^ICUDA_SUMMARY_SCALE, so that finite doubles never overflow; for
    // integers it is low + high * 2^32, and exact.
    union {
        double real;
        long long whole;
    } low, high;
} IcudaPartial;

// Maps numbers onto 0 to `top`. It works on halves, whose differences cannot overflow.
typedef struct {
    double half_origin, per_half, top;
} IcudaScale;

typedef struct {
    double count, sum, squares, least, most;
} IcudaPixel;

ICUDA_SUMMARY_FUNCTION unsigned long long icuda_cut_start(const IcudaAxis *axis, unsigned cut) {
    return (cut * axis->length + axis->cuts - 1) / axis->cuts;
}

ICUDA_SUMMARY_FUNCTION double icuda_scaled(const IcudaScale *scale, double value) {
    double scaled = (value * 0.5 - scale->half_origin) * scale->per_half;
    return scaled > scale->top ? scale->top : scaled > 0 ? scaled : 0;
}

ICUDA_SUMMARY_FUNCTION void icuda_pixel_add(IcudaPixel *pixel, double level) {
    pixel->least = pixel->count == 0 || level < pixel->least ? level : pixel->least;
    pixel->most = level > pixel->most ? level : pixel->most;
    pixel->count += 1;
    pixel->sum += level;
    pixel->squares += level * level;
}

// The mean, unless one level lies far from it and makes most of the variance alone.
ICUDA_SUMMARY_FUNCTION unsigned char icuda_pixel_level(const IcudaPixel *pixel) {
    double mean = pixel->sum / pixel->count, variance = pixel->squares - mean * pixel->sum;
    double far = pixel->most - mean > mean - pixel->least ? pixel->most : pixel->least;
    double square = (far - mean) * (far - mean);
    return (unsigned char)((square > 64 * 64 && square > 0.7 * variance ? far : mean) + 0.5);
}
