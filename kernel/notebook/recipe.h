// recipe.h: source text from which a kernel can be compiled again, when its definitions may have
// changed and the cache may have dropped its files. A recipe is a JSON object with a unit under
// "nvrtc", under "nvcc", or both, and the "digest" of what the kernel's code depends on.
#pragma once
#include "kernel/notebook/compilation.h"

// For the kernels called `name` in `scope`, or their `instance` (a symbol, or a name such as
// "fill<int, 3>") unless that is NULL. `cell` is the program that they belong to, or an empty cell.
json_t *recipe_for_kernel(const Cell *cell, const Scope *scope, const char *name,
                          const char *instance, bool may_need_nvcc);
// For all that `compilation` holds. It has no digest.
json_t *recipe_for_compilation(const Compilation *compilation);
// The compiler's result under the current flags, with its "places".
json_t *recipe_build(const Request *request, const json_t *recipe, Error *err);

// The definitions in `scope` of the kernels whose name, with its namespaces, is `name`.
GPtrArray *recipe_definitions(const Scope *scope, const char *name);
