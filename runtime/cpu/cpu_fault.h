// cpu_fault.h: the fault that has stopped the CPU device. Only the first counts, until it is
// cleared. Safe from any thread.
#pragma once
#include <stdatomic.h>

#include "runtime/device/device.h"

void cpu_fault_set(DeviceFault *fault); // Takes its error.
// A fault that the first kernel to stop for it gives its name and line to.
void cpu_fault_interrupt(void);
void cpu_fault_clear(void);

bool cpu_fault_is_set(void);
const atomic_bool *cpu_fault_flag(void); // The same, for kernels to poll.
bool cpu_fault_get(DeviceFault *fault);  // As Device's `fault`.

// As in CUDA, a call that only queues work fails once a wait or a query has reported the fault.
cudaError_t cpu_fault_report(void);
cudaError_t cpu_fault_if_reported(void);
