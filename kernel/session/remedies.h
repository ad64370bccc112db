// remedies.h: what to do about a cell that failed because it is in another language: Python, or C
// that C++ refuses.
#pragma once
#include "runtime/shared/error.h"

// Rewords a CompileError if `code` is Python, and else adds a line for each piece of C that it
// shows. `err` quotes its source lines already.
void remedies_add(const char *code, const char *label, Error *err);
