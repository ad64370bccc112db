// spelled_access.h: how the user's source spells an access to memory.
#pragma once
#include "runtime/shared/finding.h"

// The names of the parameters of the kernel `name`, with "" for one that has none; or NULL.
GStrv spelled_access_parameters(const char *source, const char *name);
// The subscript in `line` that does `deed` through `name`: "out[x * n + y]", "p[i].x". Where the
// line does not mention that, as in a helper, it is the only one that does so. NULL if none is
// sure.
char *spelled_access_find(const char *line, const char *name, Deed deed);
