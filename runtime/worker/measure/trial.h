// trial.h: one variant of a sweep. A trial runs a cell's steps to time them, and leaves no variable
// or array changed.
#pragma once
#include "runtime/shared/messages.h"
#include "runtime/worker/library.h"

// `library` is bound for `run`.
void trial_run(const Library *library, const RunSpec *run, TrialResult *result, Error *err);
