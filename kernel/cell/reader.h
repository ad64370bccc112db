// reader.h: from a cell's tokens to its items.
#pragma once
#include "kernel/cell/conditionals.h"

typedef struct {
    const char *const *include_folders; // NULL-terminated.
    Preprocessor preprocessor;
} ReaderTools;

// Adds the items of `span` to `cell`, and returns a new scope on top of `notebook` (which may be
// NULL) with those that have names. NULL on failure.
Scope *reader_read(Cell *cell, Span span, const Scope *notebook, const ReaderTools *tools,
                   Error *err);
