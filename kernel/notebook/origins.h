// origins.h: what each library and module that has run was made from. A value may lead to its code
// long after, through a pointer, a vtable or a graph, and the worker then asks what that now means.
#pragma once
#include "kernel/notebook/compilation.h"

GHashTable *origins_new(void);
// Remembers `compilation`, and gives its `run` an origin.
void origins_note(Notebook *notebook, const Compilation *compilation, RunSpec *run, Store *store);
// Whether code that was made from the parent of `staged` may mean something else once `cell` has
// run.
bool origins_are_outdated_by(const Scope *staged, const Cell *cell);

// Answers ASK_NEWEST_CODE by the definitions of `now`.
bool origins_serve(const Request *request, const Scope *now, const Ask *ask, Answer *answer,
                   Error *err);
