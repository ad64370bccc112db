// kernels.h: the kernels that a user can ask about: the notebook's, the instances of its
// templates that cells have used, and the last program's. It remembers the previous edit of each.
#pragma once
#include "kernel/notebook/compilation.h"

// Hears of each cell that has compiled.
void kernels_note(Notebook *notebook, const Compilation *compilation);

// Compiles every kernel as it is now. Each row is one of the compiler's "kernels", and also has
//     "name", "signature", "place", "in_program", "module": the compiler's result,
//     "previous": the recipe (recipe.h) of its previous edit, if there is one.
// What has no code gives {"name", "problem"} instead.
json_t *kernels_list(const Request *request, Error *err);
// The row of the one kernel that `wanted` means: "k", "space::k", "k<int, 3>" or "k(float *)".
// Fails with the candidates if there is none, or several.
json_t *kernels_find(const Request *request, const char *wanted, Error *err);
// The name in full, without arguments, of the kernels that `wanted` means. Fails unless they are
// the notebook's own, and compile.
char *kernels_find_name(const Request *request, const char *wanted, Error *err);
// Such a name for each of the notebook's own.
GPtrArray *kernels_own_names(const Notebook *notebook);
// The "symbol" and "module" of the previous edit of a row.
json_t *kernels_previous(const Request *request, const json_t *kernel, Error *err);
