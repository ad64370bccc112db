// whole_unit.h: a cell for nvcc, which reads both sides' text as one unit. host_unit.h writes it,
// given this reach.
#pragma once
#include "kernel/source/unit/reach.h"

// All of the cell's items, with all that they need, in order. A program that needs nothing of the
// notebook is left as it was written.
Reach *whole_unit_reach(const Cell *cell, const Scope *scope);
// For the compiler's `result`: the "variables" of runtime/launch/module.h.
GArray *whole_unit_variables(const Reach *reach, const json_t *result);
