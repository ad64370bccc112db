// premises.h: what the reading of a cell rested on, beyond its own text: the macros that decided
// its conditionals or shaped its definitions, the project's headers, and the flags.
#pragma once
#include "kernel/source/cell/scope.h"
#include "kernel/source/cell/uses.h"

// Keeps `source`, the cell's tokens as they were typed, if it has any premise. `names` are the
// macros that were consulted, `scope` is what it was read in, and `flags` is any text.
void premises_note(Cell *cell, Span source, Mentions *names, const Scope *scope, const char *flags);
// For a cell that has them. They never hold again once they are withdrawn.
void premises_withdraw(Cell *cell);
bool premises_name(const Cell *cell, const char *macro);
bool premises_hold(const Cell *cell, const Scope *scope, const char *flags);

// The macro of a later cell that has taken the place of the one that `cell` defines; or NULL.
const Item *premises_successor(const Cell *cell, const Scope *scope, const char *name);
