// host_walk.h: the work of the kernel in icuda/compare.h, by the same rules, on the host's cores.
#pragma once
#include <stdint.h>

#include "runtime/include/device/icuda/compare_abi.h"
#include "runtime/shared/error.h"

// Adds to `tally`, and to `map` unless that is NULL. Operands that `may_fault` are read by the
// calling thread alone. Fails only for an interrupt.
bool host_walk(const IcudaCompareJob *job, const IcudaRun *runs, bool may_fault, IcudaTally *tally,
               uint64_t *map, Error *err);
void host_walk_merge(IcudaTally *into, const IcudaTally *part);
