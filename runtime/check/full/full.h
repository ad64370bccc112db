// full.h: what %%check adds to a twin: races in shared memory, reads of memory that nothing wrote,
// and barriers that part of a block misses. A run belongs to the thread that makes it.
#pragma once
#include "runtime/check/twin.h"

// For twin_new.
extern const TwinAnalysis full_analysis;

// A user's launch takes effect, at whatever level it was checked, if at all. What this thread's
// last run of a full twin wrote now counts as written; with no such run, all that the launch can
// reach does. `parameter_bytes` (of size_t) is NULL if unknown.
void full_note_applied(const GArray *parameter_bytes, void *const *arguments);
