// reduction.h: summarises an array where it lies, with the kernel of
// runtime/include/device/icuda/summary.h, which is compiled when it is first needed.
#pragma once
#include "runtime/arrays/summary.h"
#include "runtime/include/device/icuda/summary_abi.h"

// The numbers of a view that is not empty, in as few axes as possible.
IcudaNumbers reduction_numbers(const View *view);
// The instance of the kernel for `scalar`, as C++ names it.
const char *reduction_kernel_name(IcudaScalar scalar);
// `view` is not empty and lies on device `ordinal`, which the caller has waited for.
bool reduction_run(const View *view, int ordinal, Summary lanes[SCALAR_MAX_LANES], Error *err);
