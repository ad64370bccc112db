// magic.h: what every magic is given, and the magics themselves. magics.c has their table.
#pragma once
#include "kernel/notebook/notebook.h"

typedef struct {
    Notebook *notebook;
    const char *name; // With its `%`.
    const char *line; // What follows the name, stripped.
    char **words;     // The same, split as a shell would; NULL-terminated.
    int word_count;
    // For a cell magic, the rest of the cell, and the same after blank lines that keep its
    // positions.
    const char *body, *placed_body;
} Invocation;

typedef bool Magic(const Invocation *call, Error *err);

// names.c
Magic magic_who, magic_forget, magic_reset;
// devices.c
Magic magic_arrays, magic_free, magic_device, magic_flags;
// checking.c
Magic magic_check, magic_check_cell;
// shell.c
Magic magic_shell;
