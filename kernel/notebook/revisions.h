// revisions.h: an earlier cell is read again once a premise of its reading has changed, and its
// definitions become those of the new reading. Its statements and initialisers do not run again.
#pragma once
#include "kernel/notebook/notebook.h"
#include "kernel/source/cell/reader.h"

// Hears of each cell whose definitions have taken effect.
void revisions_watch(Notebook *notebook, Cell *cell);
bool revisions_are_due(const Notebook *notebook, const ReaderTools *tools);
bool revisions_depend_on(const Notebook *notebook, const char *macro);

// Makes the revisions that `staged` calls for, in it, and returns them. NULL if it is interrupted.
GPtrArray *revisions_make(Notebook *notebook, Scope *staged, const ReaderTools *tools, Error *err);
// Makes them in the notebook's own scope. `dropped` gets the names (to free) of the variables that
// lose their values, of which the user is told.
void revisions_commit(const Request *request, const GPtrArray *revisions, GPtrArray *dropped);
