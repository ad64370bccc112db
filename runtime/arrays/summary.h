// summary.h: the statistics of a view of numbers, one set for each lane.
#pragma once
#include "runtime/arrays/scalars.h"
#include "runtime/arrays/view.h"

// `min`, `max` and `sum` are of the finite values, and 0 if there is none.
typedef struct {
    long double min, max, sum;
    uint64_t finite, nans, infinities;
} Summary;

void summary_merge(Summary *into, const Summary *part);
// For a view of host memory.
void summary_on_host(const View *view, Summary lanes[SCALAR_MAX_LANES]);
