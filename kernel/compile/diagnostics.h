// diagnostics.h: a compiler's raw output, retold in the user's positions and names.
//
//     In[3]:5: identifier "x" is undefined
//       In[3]:5
//       note: In[1]:2: required from here
#pragma once
#include <jansson.h>

#include "runtime/shared/error.h"

// Makes a CompileError of the log of a failed build. Returns false.
bool diagnostics_fail(const char *log, const json_t *places, Error *err);
// The warnings about the user's text, each line ended by a newline; "" if there are none.
char *diagnostics_warnings(const char *log, const json_t *places);

// Each kernel's resources, read from the output of ptxas -v.

// [{"symbol", "registers", "shared_bytes", "stack_bytes", "spill_bytes"}], one for every entry.
json_t *ptxas_log_kernels(const char *log);
