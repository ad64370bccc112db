// kernel_fault.h: what stopped a kernel that no check had stopped, in the user's words.
#pragma once
#include <driver_types.h>

#include "runtime/shared/error.h"

// A call has met `status`, which leaves the context unusable, and which is all that a GPU tells of
// a fault. `deed` is lasting text that follows a kernel's name: "makes a misaligned access".
void kernel_fault_note(cudaError_t status, ErrorKind kind, const char *deed);
// The status of the open device's fault, with its report in `err`. cudaSuccess, with `err` as it
// was, if it has none.
cudaError_t kernel_fault_report(Error *err);
// Sets the KeyboardInterrupt for launches that are about to be ended along with the worker.
void kernel_fault_describe_stop(Error *err);
