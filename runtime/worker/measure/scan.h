// scan.h: reads the current device's memory at full speed, on the default stream.
#pragma once
#include "runtime/device/device.h"

// Loads the kernel for the current device, which the functions below need.
DeviceKernel *scan_load(Error *err);
// Queues a comparison of two runs, which sets the device's 32-bit word at `found` if they differ.
cudaError_t scan_queue(DeviceKernel *kernel, uint64_t a, uint64_t b, uint64_t bytes,
                       uint64_t found);
// The same, and waits for the answer.
cudaError_t scan_differs(DeviceKernel *kernel, uint64_t a, uint64_t b, uint64_t bytes,
                         uint64_t found, bool *differs);
