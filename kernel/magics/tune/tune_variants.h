// tune_variants.h: a cell as it reads with other values for some macros and constants. The
// notebook's scope stays as it is: what a variant replaces, it replaces in scopes of its own.
#pragma once
#include "kernel/magics/tune/tune_line.h"
#include "kernel/notebook/run.h"

typedef struct {
    unsigned combination;
    Staging overrides; // The notebook's definitions, with these values.
    Staging body;      // The cell, on top of those.
} Variant;

// A new array of the variants of `text` that --where keeps, or NULL. There is at least one.
// `cell` is new, and must outlive them. `line` gets its sizes.
GPtrArray *tune_variants_read(const Request *request, TuneLine *line, Cell *cell, const char *text,
                              Error *err);
