// values.h: which variables still have a value that can be read as their type.
#pragma once
#include "kernel/notebook/notebook.h"

bool values_has(const Item *item);
// Whether a host variable is surely made of numbers alone.
bool values_is_numbers(const Scope *scope, const Item *variable);

// Notes that `variable` now has a value: the worker's `value`, or NULL for a device variable.
void values_note(const Notebook *notebook, const Scope *scope, Item *variable,
                 const Variable *value);

typedef enum { VALUES_EDITED, VALUES_FLAGS_EDITED, VALUES_VARIED } ValuesChange;

// The notebook's variables whose types or lengths mean something else in `staged`, which lies on
// the notebook's scope. Each is marked as lost, which values_restore undoes if the cell does not
// compile.
GPtrArray *values_mark_changed(const Request *request, const Scope *staged, ValuesChange change);
void values_restore(GPtrArray *changed);

// After that: lets a table that the host fills keep its values when `cell` declares it again, with
// no initialiser and the same type. A table is __constant__, or an array that no kernel writes.
void values_keep_tables(const Notebook *notebook, const Cell *cell, const Scope *staged);

// A hook of kernel/notebook/link/worker_link.h, with the Request as its context.
GArray *values_records(const void *request);
// The LostValue error for using such an item.
bool values_fail_as_lost(const Item *variable, Error *err);
