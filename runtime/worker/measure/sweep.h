// sweep.h: what lasts from one trial of a sweep to the next: the checkpoint, and whether a variant
// has done what cannot be undone.
#pragma once
#include "runtime/shared/allocation.h"
#include "runtime/worker/measure/objects.h"

bool sweep_begin(const Ask *ask, Answer *answer, Error *err);
bool sweep_recover(const Ask *ask, Answer *answer, Error *err);

// Calls memory_protect for the notebook's own allocations.
void sweep_protect_memory(void);
// False, from now until the sweep ends, once one of `objects` has changed, or a trial has tried to
// free one of those allocations.
bool sweep_check_undoable(const Objects *objects, Error *err);
const char *sweep_name_of(const Allocation *allocation); // Borrowed.
