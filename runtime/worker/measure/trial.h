// trial.h: one variant of a sweep. A trial runs a cell's steps to time them, and leaves no variable
// or array changed.
#pragma once
#include "runtime/worker/library.h"

// For a "run" request with a "trial", whose `library` is bound. Returns the answer, or NULL.
json_t *trial_run(const Library *library, const json_t *request, Error *err);
