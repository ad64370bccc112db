// kernel_fault.h: the fault of a device that can tell what went wrong, in the user's words.
#pragma once
#include <driver_types.h>

#include "runtime/base/error.h"

// The status of the open device's fault, with its report in `err`. cudaSuccess, with `err` as it
// was, if it has none or cannot tell.
cudaError_t kernel_fault_report(Error *err);
