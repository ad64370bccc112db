// read_only.h: which of a kernel's parameters it only reads through, so that a rehearsal need not
// save what they point to. It is a guess: a pointer that comes from memory may lead anywhere.
#pragma once
#include "runtime/ptx/module.h"

typedef uint64_t ParameterSet; // Those past the 64th are in no set.

ParameterSet read_only_parameters(const PtxFunction *entry);

static inline bool parameter_set_has(ParameterSet set, size_t index) {
    return index < 64 && set >> index & 1;
}
