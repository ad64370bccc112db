// thrust_kernels.h: the kernels of Thrust and CUB that nvcc has built for this notebook, which a
// later cell launches with no device compile. A symbol tells what its kernel does only if none of
// the user's code went into it. `key` is compiler_thrust_key's.
#pragma once
#include "kernel/notebook/notebook.h"
#include "kernel/source/unit/reach.h"

// Whether the unit defines nothing that a library's template could find, such as an operator. Only
// such units share kernels.
bool thrust_kernels_are_plain(const Reach *whole);
// Whether each of these symbols tells its kernel, having no type that is local to a statement.
bool thrust_kernels_have_lasting_names(const GPtrArray *stubs);
// Remembers a `module` that nvcc made of a plain unit.
void thrust_kernels_keep(Notebook *notebook, const char *key, json_t *module);
bool thrust_kernels_are_in(const json_t *module, const GPtrArray *stubs);
// A module that has a kernel for each of `stubs`, or NULL.
json_t *thrust_kernels_find(const Notebook *notebook, const char *key, const GPtrArray *stubs);
