// trial.h: the worker's side of a sweep. A trial runs a cell's steps to time them, and leaves no
// variable or array changed. requests.h has the messages.
#pragma once
#include "runtime/worker/library.h"

json_t *trial_begin_sweep(const json_t *request, Error *err);
json_t *trial_recover(const json_t *request, Error *err);

// For a "run" request with a "trial", whose `library` is bound. Returns the answer, or NULL.
json_t *trial_run(const Library *library, const json_t *request, Error *err);
