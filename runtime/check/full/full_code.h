// full_code.h: the PTX with which a twin calls the hooks of icuda/shadow.h.
#pragma once
#include "runtime/check/full/full_plan.h"

// The functions of shadow.h and their variable, for module scope. Compiled once for each
// architecture, and kept as long as the worker.
const char *full_code_library(int arch, Error *err);

// Their state is a FullPlan.
extern const TwinHooks full_code_hooks;
