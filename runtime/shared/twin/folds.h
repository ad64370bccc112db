// folds.h: accesses that a twin only tests, and that differ in nothing but their offset, as those
// of an unrolled loop do. One test at the first covers them all, which keeps the twin small and
// fast.
#pragma once
#include "runtime/shared/twin/slice.h"

// From each such site of the function to a GArray of int64_t. For the first of its kind, that has
// the distinct offsets of them all, less its own; for the others it is empty.
GHashTable *folds_find(const FunctionFacts *code, const Fate *fates, const json_t *places);
