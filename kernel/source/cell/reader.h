// reader.h: from a cell's tokens to its items.
#pragma once
#include "kernel/source/cell/conditionals.h"

typedef struct {
    const char *const *include_folders; // NULL-terminated.
    Preprocessor preprocessor;
    const char *flags; // Changes whenever the preprocessor's or the folders do.
} ReaderTools;

// Adds the items of `span` to `cell`, and returns a new scope on top of `notebook` (which may be
// NULL) with those that have names. NULL on failure.
Scope *reader_read(Cell *cell, Span span, const Scope *notebook, const ReaderTools *tools,
                   Error *err);
// Adds to the new `cell` the items that the source of `earlier` has now, in `scope`.
bool reader_read_again(Cell *cell, Cell *earlier, const Scope *scope, const ReaderTools *tools,
                       Error *err);
