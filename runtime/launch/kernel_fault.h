// kernel_fault.h: what stopped a kernel that no check had stopped, in the user's words.
#pragma once
#include <driver_types.h>

#include "runtime/base/error.h"

// A call has met `status`, which leaves the context unusable, and which means `kind` and `text`.
// That is all that a GPU tells of a fault.
void kernel_fault_note(cudaError_t status, ErrorKind kind, const char *text);
// The status of the open device's fault, with its report in `err`. cudaSuccess, with `err` as it
// was, if it has none.
cudaError_t kernel_fault_report(Error *err);
// Sets the KeyboardInterrupt for launches that are about to be ended along with the worker.
void kernel_fault_describe_stop(Error *err);
