// magics.h: runs a cell's text: its `%%magic`, its `%magic` and `!shell` lines, and its code.
#pragma once
#include "kernel/notebook/notebook.h"

bool magics_run_cell(Notebook *notebook, const char *text, Error *err);
// For a line that the cell's code has come to.
bool magics_run_line(Notebook *notebook, const char *line, Error *err);

typedef struct {
    const char *name; // With its `%` or `%%`; `!` for a shell line.
    const char *usage, *summary;
} MagicInfo;

// Every magic, those that are compiled with the cell too, in order of name. False past the last.
bool magics_at(size_t index, MagicInfo *info);
