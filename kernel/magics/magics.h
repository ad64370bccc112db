// magics.h: runs a cell's text: its `%%magic`, its `%magic` and `!shell` lines, and its code.
#pragma once
#include "kernel/notebook/notebook.h"

bool magics_run_cell(Notebook *notebook, const char *text, Error *err);
// For a line that the cell's code has come to.
bool magics_run_line(Notebook *notebook, const char *line, Error *err);

// Every magic, those that are compiled with the cell too, in order of name. NULL past the last.
const char *magics_name_at(size_t index);
