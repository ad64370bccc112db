// values.h: which variables still have a value that can be read as their type.
#pragma once
#include "kernel/notebook/notebook.h"

bool values_has(const Item *item);
// Whether a host variable is surely made of numbers alone.
bool values_is_numbers(const Scope *scope, const Item *variable);

// Notes that `variable` now has a value: the worker's `record`, or NULL for a device variable.
void values_note(const Scope *scope, Item *variable, json_t *record);

// The notebook's variables whose types mean something else in `staged`. Each is marked as lost,
// which values_restore undoes if the cell does not compile.
GPtrArray *values_mark_changed(const Notebook *notebook, const Cell *cell, const Scope *staged);
void values_restore(GPtrArray *changed);

// A hook of kernel/link/worker_link.h, with the Notebook as its context.
json_t *values_records(void *notebook);
