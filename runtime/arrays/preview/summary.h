// summary.h: reduces the tiles of an array of numbers where they lie, on the host or on a device
// that the caller has waited for. The numbers that its view leaves out count for nothing.
#pragma once
#include "runtime/arrays/preview/tile.h"

// A new array with one for each tile, or NULL.
Summary *summary_of_tiles(const Tiling *tiling, Error *err);
bool summary_of_all(const View *numbers, Summary *all, Error *err);
// Adds each finite number to the bin, of ICUDA_SUMMARY_BINS, that `scale` gives it.
bool summary_count_bins(const View *numbers, IcudaScale scale, uint64_t *bins, Error *err);
// A new array with a level from 0 to 255 for each tile of a tiling for threads, or NULL.
uint8_t *summary_shrink(const Tiling *tiling, IcudaScale scale, Error *err);
