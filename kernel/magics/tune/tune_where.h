// tune_where.h: which combinations --where keeps, as the host's compiler sees it.
#pragma once
#include "kernel/magics/tune/tune_line.h"
#include "kernel/notebook/notebook.h"

// A new string with a '1' or a '0' for each combination, or NULL. The condition may name what
// `scope` has.
char *tune_where(const Request *request, const Scope *scope, const TuneLine *line, Error *err);
