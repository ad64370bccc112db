// straight_run.h: finds instructions in a row whose accesses can all be tested before the first.
#pragma once
#include "runtime/check/code/emit.h"

// Accesses that one test covers. `site` is the first, widened to the span of them all.
typedef struct {
    CheckSite site;
    PtxOperand address;
} AccessGroup;

typedef struct {
    GArray *groups;      // Of AccessGroup.
    GHashTable *changed; // The indices of the registers that it has set so far.
    size_t access_count;
} StraightRun;

// Fills in `run`, which is empty, from the access at `first`. Returns the index past its last one.
size_t straight_run_find(const Body *body, size_t first, StraightRun *run);
