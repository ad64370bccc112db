// indices.h: NumPy's indices and slices, applied to a view.
#pragma once
#include "runtime/arrays/view.h"
#include "runtime/include/host/icuda/arrays_abi.h"

// Narrows `view`. A negative place counts from the end. A slice is cut to fit, but an index out of
// range, a step of 0 or more indices than dimensions is a UsageError about `label`.
bool indices_apply(const char *label, const IcudaIndex *indices, int count, View *view, Error *err);
