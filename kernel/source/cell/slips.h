// slips.h: classic mistakes that compile without a word, and that the source alone gives away.
// Whatever the tokens leave in doubt is taken to be right.
#pragma once
#include "kernel/source/cell/scope.h"

// Warnings about the items of `cell`, which `scope` has, in the form of diagnostics.h; "" if there
// are none.
char *slips_find(const Scope *scope, const Cell *cell);
