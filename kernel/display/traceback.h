// traceback.h: an error as a notebook shows it.
#pragma once
#include "runtime/shared/error.h"

// The lines of the whole report, with ANSI codes that stress its name and its places.
json_t *traceback_lines(const Error *err);
