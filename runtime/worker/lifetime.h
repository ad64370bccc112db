// lifetime.h: how a top-level variable begins and ends. A `step` is one of `library` that declares
// the variable `name`. Failure is as for guard_run.
#pragma once
#include "runtime/worker/library.h"

// Until its step has run, a symbol stands for the old variable of its name and type, if any.
void lifetime_expect(const Library *library, const IcudaStep *step, const char *name);
// Runs the initialiser in new storage. Only once that has finished is the old variable destroyed.
bool lifetime_declare(const Library *library, const IcudaStep *step, const char *name, Error *err);
// Destroys the variable, if there is one, and frees its named array. It has gone even on failure.
bool lifetime_forget(const char *name, Error *err);
