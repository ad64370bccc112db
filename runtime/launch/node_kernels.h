// node_kernels.h: the kernels that have been put into graphs and have __constant__ variables. A
// graph starts them without the launch path, which would bring those up to date. Safe from any
// thread.
#pragma once
#include "runtime/launch/instance.h"

// The caller holds the modules' lock. A kernel with no such variables is ignored.
void node_kernels_add(const DeviceKernel *kernel, Instance *instance);
bool node_kernels_exist(void);
// Queues the copies that those on the current device need before a graph runs on `stream`.
cudaError_t node_kernels_refresh(cudaStream_t stream);
// A new array of the ConstantCopy that `kernel` needs, whether its own are stale or not.
GArray *node_kernels_copies(const DeviceKernel *kernel);
