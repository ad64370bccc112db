// tile.h: what the kernels of icuda/summary.h find in a tile, for one that the host can read. Safe
// from any thread.
#pragma once
#include "runtime/arrays/preview/tiling.h"
#include "runtime/arrays/scalars.h"

// `min`, `max` and `sum` are of the finite values, and 0 if there is none.
typedef struct {
    long double min, max, sum;
    uint64_t finite, nans, infinities;
    uint64_t minus_infinities;          // They count among `infinities` too.
    uint64_t first_nan, first_infinity; // Positions in row-major order.
} Summary;

void summary_merge(Summary *into, const Summary *part);

Summary tile_summarise(const Tiling *tiling, unsigned tile);
// Adds each finite number to the bin, of ICUDA_SUMMARY_BINS, that `scale` gives it.
void tile_count_bins(const Tiling *tiling, unsigned tile, IcudaScale scale, uint64_t *bins);
uint8_t tile_level(const Tiling *tiling, unsigned tile, IcudaScale scale); // As one pixel.
