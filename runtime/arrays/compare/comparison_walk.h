// comparison_walk.h: one pass over two arrays, on a device if one of them is large and lies there.
#pragma once
#include "runtime/arrays/view.h"
#include "runtime/include/device/icuda/compare_abi.h"

typedef struct {
    const View *views[2]; // Not empty.
    IcudaCompareJob job;
    IcudaRun runs[ICUDA_COMPARE_RUNS];
    uint64_t *map; // Of `map_cells` counts, or NULL.
    size_t map_cells;
    IcudaTally tally;
} Walk;

// Fills in the map and the tally afresh.
bool comparison_walk(Walk *walk, Error *err);
