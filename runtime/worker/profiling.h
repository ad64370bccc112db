// profiling.h: the stretch of a cell that %profile or %%profile covers.
#pragma once
#include "runtime/shared/error.h"

// The outermost pair counts. Both wait for the devices.
bool profiling_begin(Error *err);
// Shows the timing table, and then what was found. `is_last` ends all that have begun, as the
// cell's end does, and is harmless if none has.
bool profiling_end(bool is_last, Error *err);
