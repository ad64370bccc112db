// checking.h: which of a cell's launches are checked, and what guards the rest. Safe from any
// thread.
#pragma once
#include "runtime/base/running.h"
#include "runtime/launch/loaded_kernel.h"

void checking_begin_cell(void);
// The devices are idle and healthy. False if a launch that was not checked wrote beside an array.
bool checking_end_cell(Error *err);

// Runs a valid launch that is not being captured. A finding, or an interrupt during the check, is
// in `err` with a status of cudaSuccess: the cell is to end with it.
cudaError_t checking_launch(LoadedKernel *kernel, const DeviceLaunch *launch, Site site,
                            Error *err);
// Tells of a launch that a graph is to run, without a check.
void checking_note_captured(LoadedKernel *kernel, const DeviceLaunch *launch);
