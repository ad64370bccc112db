// operations.h: what the files that make up the GPU's table of operations share.
#pragma once
#include "runtime/device/device.h"
#include "runtime/device/gpu/driver.h"

cudaError_t gpu_start(Error *err); // Loads the driver.
int gpu_count(void);
int gpu_current(void);
cudaError_t gpu_select(int ordinal);
// Makes the primary context of this thread's device current, creating it on first use.
bool gpu_enter(void);
cudaError_t gpu_entry_failure(void); // Why gpu_enter last failed on this thread.
CUcontext gpu_context(int ordinal);  // Made if need be; NULL if it cannot be.

// The status of a driver call, made in the current device's context.
#define IN_CONTEXT(call) (gpu_enter() ? (cudaError_t)gpu_driver.call : gpu_entry_failure())

// Each fills in its part of the table.
void gpu_add_memory_operations(Device *device);
void gpu_add_stream_operations(Device *device);
void gpu_add_kernel_operations(Device *device);
void gpu_add_graph_operations(Device *device);
