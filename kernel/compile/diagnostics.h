// diagnostics.h: a compiler's raw output, retold in the user's positions and names.
//
//     In[3]:5: identifier "x" is undefined
//       In[3]:5
//       note: In[1]:2: required from here
#pragma once
#include "runtime/shared/error.h"

// Makes a CompileError of the log of a failed build. Returns false.
bool diagnostics_fail(const char *log, const json_t *places, Error *err);
// The warnings about the user's text, each line ended by a newline; "" if there are none.
char *diagnostics_warnings(const char *log, const json_t *places);
