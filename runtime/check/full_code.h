// full_code.h: the PTX with which a twin calls the hooks of icuda/shadow.h.
#pragma once
#include "runtime/check/full_plan.h"

// The hooks themselves and their variable, for module scope. Compiled once for each architecture,
// and kept as long as the worker.
const char *full_code_library(int arch, Error *err);

// These are the TwinHooks of the same names.
void full_code_enter(const FullPlan *plan, const PtxFunction *function, GString *out);
void full_code_access(const FullPlan *plan, const CheckedAccess *access, GString *out);
void full_code_before(const FullPlan *plan, const PtxInstruction *instruction, GString *out);
bool full_code_replace(const FullPlan *plan, const PtxInstruction *barrier, GString *out);
void full_code_after(const FullPlan *plan, const PtxInstruction *instruction, GString *out);
void full_code_leave(const FullPlan *plan, GString *out);
