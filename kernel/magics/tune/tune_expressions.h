// tune_expressions.h: the C++ on the line of %%tune: the sizes, --where, --bytes and --flops. Each
// may name what `scope` has.
#pragma once
#include "kernel/magics/tune/tune_line.h"
#include "kernel/notebook/run.h"

// Fills in the line's `sizes`, which the other two need.
bool tune_expressions_size(const Request *request, const Scope *scope, TuneLine *line, Error *err);
// A new array with a number for each combination, which is 0 if --where drops it; or NULL.
double *tune_expressions_choose(const Request *request, const Scope *scope, const TuneLine *line,
                                Error *err);
// Appends the declaration of a combination's TRIAL_AMOUNTS.
bool tune_expressions_add_amounts(const Request *request, const Scope *scope, const TuneLine *line,
                                  unsigned combination, Strings *strings, Tokens *out, Error *err);
