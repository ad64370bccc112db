// reduction.h: the work of summary.h for an array that stays on its device. It runs the kernels of
// runtime/include/device/icuda/summary.h, each compiled when it is first needed.
#pragma once
#include "runtime/arrays/preview/summary.h"

bool reduction_summarise(const Tiling *tiling, Summary *tiles, Error *err);
bool reduction_count_bins(const Tiling *tiling, IcudaScale scale, uint64_t *bins, Error *err);
bool reduction_shrink(const Tiling *tiling, IcudaScale scale, uint8_t *levels, Error *err);
