// own_line.h: the user's own line behind an instruction, which may be inlined from a header.
// `places` is as in runtime/shared/places.h.
#pragma once
#include "runtime/shared/ptx/module.h"

// The innermost of the user's lines at `location`, or NULL.
const PtxLocation *own_line_find(const json_t *places, const PtxLocation *location);
// The same as "In[2]:5".
char *own_line_describe(const json_t *places, const PtxLocation *location);
