// magics.h: finds and runs a `%%magic`, `%magic` or `!shell` line.
#pragma once
#include "kernel/magics/magic.h"

// Fills in the rest of `call` from `line`, and runs its magic.
bool magics_invoke(Invocation call, const char *line, Error *err);
bool magics_is_for_cell(const char *line);
// Whether the line may stand among a cell's code.
bool magics_check_inner_line(const char *line, Error *err);

// Every magic, those that are compiled with the cell too, in order of name. NULL past the last.
const char *magics_name_at(size_t index);
