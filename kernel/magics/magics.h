// magics.h: runs `%magic` and `!shell` lines.
#pragma once
#include "kernel/notebook/notebook.h"

bool magics_run_line(Notebook *notebook, const char *line, Error *err);
// A UsageError for a line that names no magic, or one that cannot run in the middle of a cell's
// code.
bool magics_check_inner_line(const char *line, Error *err);
