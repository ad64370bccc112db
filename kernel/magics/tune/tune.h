// tune.h: a sweep, which builds, checks, compares and times a cell for each combination of some
// values.
#pragma once
#include "kernel/notebook/notebook.h"

// `arguments` follow %%tune (tune_line.h), and `text` is the cell. Shows the results, and leaves
// the notebook as it was. Fails if no variant works.
bool tune_run(const Request *request, const char *arguments, const char *text, Error *err);
