// screen.h: for a large launch under the full check, has the device find the few blocks that stand
// for all, so that only those are watched. One thread at a time.
#pragma once
#include "runtime/check/twin_run.h"

// Whether it is worth loading a twin for.
bool screen_suits(const KernelFacts *facts, const DeviceLaunch *launch, const Targets *targets);
// The run's twin is of SLICE_SCREEN, and it `awaits`. Returns a new array of the numbers (uint64_t)
// of blocks, or NULL. Unless they `stand_for_all`, they are two that use the same memory.
GArray *screen_run(const TwinRun *run, bool *stand_for_all, Error *err);
