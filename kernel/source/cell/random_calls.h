// random_calls.h: gives the kernel of a `%array` expression its randu() and randn().
#pragma once
#include "kernel/source/cell/builder.h"
#include "kernel/source/cell/uses.h"

// The statements that declare those of the two that `uses` has and the user has not defined, or
// NULL if there is none. They need the kernel's `icuda_fill`, `icuda_at` and `icuda_key`.
// `around` is the enclosing statement's names, or NULL.
const char *random_calls_declare(const Builder *builder, const Uses *uses, const Mentions *around,
                                 const char *type, int rank);
