// sized_arrays.h: `float a[n]`, where n is a variable, in the cell that declares it. Later cells
// know its length, but to this one it is `float a[]`.
#pragma once
#include "kernel/source/unit/reach.h"

bool sized_arrays_include(const Part *part);
// Statements see such an array through a type of variable length, which no template takes, so this
// gives their magics the plain one. It gives `sizeof a` to the other steps. `reach` is ordered.
void sized_arrays_rewrite(Reach *reach);
