// sizes.h: the macros, constants and aliases that gave a variable its type or its length. The
// compiler's spelling of the type has lost their names.
#pragma once
#include "kernel/source/cell/scope.h"

// In both, `flags` is the #define lines that the compiler's flags stand for.
// From each such name to its meaning; NULL if there are none.
json_t *sizes_list(const Scope *scope, const char *flags, const Item *variable);
// Whether `name` has come to mean something else. One that means nothing now has not.
bool sizes_have_changed(const Scope *scope, const char *flags, const json_t *sizes,
                        const char *name);
