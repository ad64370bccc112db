// thrust_kernels.h: the kernels of Thrust and CUB that nvcc has built for this notebook, which a
// later cell launches with no device compile. `key` is compiler_thrust_key's.
#pragma once
#include "kernel/notebook/notebook.h"
#include "kernel/source/unit/reach.h"

// Remembers the `module` that nvcc made of `whole`, if its kernels can be shared.
void thrust_kernels_keep(Notebook *notebook, const char *key, const Reach *whole, json_t *module);
// A module that has a kernel for each of the `stubs` of `host`'s library, or NULL.
json_t *thrust_kernels_find(const Notebook *notebook, const char *key, const Reach *host,
                            const GPtrArray *stubs);
