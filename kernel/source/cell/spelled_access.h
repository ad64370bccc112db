// spelled_access.h: how the user's source spells an access to memory.
#pragma once
#include "runtime/shared/finding.h"

// The names of the parameters of the kernel `name`, with "" for one that has none; or NULL.
GStrv spelled_access_parameters(const char *source, const char *name);
// `constexpr int BM = 64;` for each argument of the instance `name` that is a number, on one line.
char *spelled_access_bindings(const char *source, const char *name);
// The subscript in `line` that does `deed` through `name`: "out[x * n + y]", "p[i].x"; or `name`
// if there is not just one. If the line does not mention it, as in a helper, the only subscript
// that does so; or NULL.
char *spelled_access_find(const char *line, const char *name, Deed deed);
