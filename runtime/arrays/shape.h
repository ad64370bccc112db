// shape.h: checks the sizes that a `%array` line gives.
#pragma once
#include "runtime/include/host/icuda/arrays_abi.h"
#include "runtime/shared/allocation.h"
#include "runtime/shared/error.h"

// `listed` is the length of the array's list, or NULL if it has none. Fails with a UsageError.
bool shape_resolve(const IcudaArray *array, const size_t *listed, ArrayLayout *layout, Error *err);
uint64_t shape_count(const ArrayLayout *layout);
