// cpu_operations.h: what the files that make up the CPU device's table of operations share.
#pragma once
#include "runtime/cpu/cpu_model.h"

size_t cpu_memory_bytes(void); // Of each device.

// Each fills in its part of the table.
void cpu_add_memory_operations(Device *device);
void cpu_add_copy_operations(Device *device);
void cpu_add_stream_operations(Device *device);
void cpu_add_kernel_operations(Device *device);
cudaError_t cpu_record_event(cudaEvent_t handle, cudaStream_t stream);
// A bit for each device whose memory the kernels of `ordinal` may not touch.
uint64_t cpu_barred_devices(int ordinal);
