// trial.h: one variant of a sweep. A trial runs a cell's steps to time them, and leaves no variable
// or array changed.
#pragma once
#include "runtime/shared/allocation.h"
#include "runtime/shared/messages.h"
#include "runtime/worker/library.h"
#include "runtime/worker/measure/objects.h"

// `library` is bound for `run`.
void trial_run(const Library *library, const RunSpec *run, TrialResult *result, Error *err);

// What lasts from one trial of a sweep to the next: the checkpoint, and whether a variant has done
// what cannot be undone.

bool sweep_begin(const Ask *ask, Answer *answer, Error *err);
bool sweep_recover(const Ask *ask, Answer *answer, Error *err);
