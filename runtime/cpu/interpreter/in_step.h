// in_step.h: a short cut for a block that has native code, for as long as all its threads stop at
// the same barriers. The warps run in the scheduler's order, each as far as it can go, but one
// place stands in for all their Schedules.
#pragma once
#include "runtime/cpu/interpreter/block.h"

// Runs it from `in_step_place` to the next barrier, or its end. If it does neither, it has failed,
// or it is no longer in step and its warps are ready for the scheduler.
void in_step_run(Block *block);
// Gives each warp a Schedule at `in_step_place`.
void in_step_leave(Block *block);
// Since it was last asked.
bool in_step_has_polled(Block *block);
