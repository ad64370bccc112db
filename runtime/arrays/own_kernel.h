// own_kernel.h: the runtime's kernels, which are compiled and loaded when they are first needed.
#pragma once
#include "runtime/device/device.h"
#include "runtime/shared/error.h"

enum { OWN_KERNEL_VARIABLES = 3 };

typedef struct {
    const char *header;                          // Under runtime/include/device/.
    const char *name;                            // As C++ names the kernel or its instance.
    const char *variables[OWN_KERNEL_VARIABLES]; // The module's; the rest are NULL.
} OwnKernelSource;

typedef struct {
    DeviceKernel *kernel;
    uint64_t variables[OWN_KERNEL_VARIABLES]; // Their addresses.
} OwnKernel;

// For the current device, and for the cell's thread alone. It lasts as long as the worker.
const OwnKernel *own_kernel_find(const Device *device, const OwnKernelSource *source, Error *err);
