// host_unit.h: the text that the host's compiler builds into a cell's library.
#pragma once
#include "kernel/source/unit/printer.h"
#include "kernel/source/unit/reach.h"

// The cell's steps and host definitions, with all that they need, in order.
Reach *host_unit_reach(const Cell *cell, const Scope *scope);
// Whether there is anything to run or to check; a cell of kernels alone has not.
bool host_unit_is_needed(const Cell *cell);
void host_unit_write(const Reach *reach, Unit *unit);

// The `bindings` and `statics` of a RunSpec.
GArray *host_unit_bindings(const Reach *reach, Store *store);
json_t *host_unit_statics(const Reach *reach);
// The variable behind a binding's symbol, or NULL.
Item *host_unit_variable(const Reach *reach, const char *symbol);
