// reader.h: from a cell's tokens to its items.
#pragma once
#include "kernel/cell/conditionals.h"

typedef struct {
    const char *const *include_folders; // NULL-terminated.
    Preprocessor preprocessor;
} ReaderTools;

// Adds the items of `span` to `cell`, and puts those with names into `scope`, which is new and on
// top of the notebook's.
bool reader_read(Cell *cell, Span span, Scope *scope, const ReaderTools *tools, Error *err);
