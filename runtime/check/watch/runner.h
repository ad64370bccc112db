// runner.h: ties the interpreter to the parts of a watch, and runs it.
#pragma once
#include "runtime/check/watch/run.h"
#include "runtime/shared/twin/slice.h"

// The kernel of `addresses`, which is its SLICE_ADDRESSES, with all its taps. Borrows the rest.
Program *runner_decode(const Slice *addresses, const Roles *roles, const uint64_t *variables,
                       bool traces_nans);
// `run` has its `source`, `grid` and what to do, and zeros for the rest. False on an interrupt.
bool runner_run(Run *run);
