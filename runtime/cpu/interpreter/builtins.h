// builtins.h: the functions that kernels call without defining, such as `vprintf` and `malloc`.
#pragma once
#include "runtime/cpu/interpreter/machine.h"

typedef struct {
    const char *name;
    // For one lane, with each argument zero-extended. It may fail the launch.
    uint64_t (*call)(Warp *warp, const Op *op, unsigned lane, const uint64_t *arguments);
} Builtin;

const Builtin *builtins_find(const char *name); // NULL if there is none.
