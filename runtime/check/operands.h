// operands.h: the arrays that a call of cuBLAS or cuSOLVER reads and writes, against their
// allocations. Safe from any thread.
#pragma once
#include <driver_types.h>

#include "runtime/check/routines.h"
#include "runtime/shared/error.h"

// Whether it takes arrays of pointers, which are read once its stream has come to the call.
bool operands_need_stream(const Routine *routine);
// False, with an InvalidAccess, if an operand ends beyond its allocation or has been freed.
bool operands_check(const Routine *routine, const uint64_t *arguments, cudaStream_t stream,
                    Error *err);
// The same for a cell's call, where checks are on. It fails the cell, as running_fail does.
bool operands_admit(const Routine *routine, const uint64_t *arguments, cudaStream_t stream);
