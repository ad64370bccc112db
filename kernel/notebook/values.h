// values.h: which variables still have a value that can be read as their type.
#pragma once
#include "kernel/notebook/notebook.h"

// Notes that `variable` now has a value: the worker's `record`, or NULL for a device variable.
void values_note(const Scope *scope, Item *variable, json_t *record);

// The notebook's variables whose types mean something else in `staged`. Each is marked as lost,
// which values_restore undoes if the cell does not compile.
GPtrArray *values_mark_changed(const Notebook *notebook, const Cell *cell, const Scope *staged);
void values_restore(GPtrArray *changed);

// The hooks of kernel/link/worker_link.h, with the Notebook as their context.
json_t *values_records(void *notebook);
void values_report_death(void *context, Error *err);
