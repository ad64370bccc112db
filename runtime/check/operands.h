// operands.h: the arrays that a call of cuBLAS or cuSOLVER reads and writes, against their
// allocations. Safe from any thread.
#pragma once
#include <driver_types.h>
#include <stdint.h>

#include "runtime/shared/error.h"

typedef struct Routine Routine;

// NULL if `symbol` is not in the table. It lasts as long as the process.
const Routine *operands_find(const char *symbol);
// Whether it takes arrays of pointers, which are read once its stream has come to the call.
bool operands_need_stream(const Routine *routine);
// `arguments` are the call's, each widened to 64 bits with any garbage. False, with an
// InvalidAccess, if an operand ends beyond its allocation or has been freed.
bool operands_check(const Routine *routine, const uint64_t *arguments, cudaStream_t stream,
                    Error *err);
