// cpu_operations.h: what the files that make up the CPU device's table of operations share.
#pragma once
#include "runtime/cpu/cpu_model.h"

size_t cpu_memory_bytes(void); // Of each device.

// Each fills in its part of the table.
void cpu_add_memory_operations(Device *device);
void cpu_add_copy_operations(Device *device);
void cpu_add_stream_operations(Device *device);
void cpu_add_kernel_operations(Device *device);
void cpu_add_graph_operations(Device *device); // The last, as it wraps the others.
cudaError_t cpu_record_event(cudaEvent_t handle, cudaStream_t stream);
cudaError_t cpu_describe_event(cudaEvent_t handle, bool *is_recorded);

// A graph's copies and fills, which touch even pageable memory only when their turn comes.
typedef struct {
    uint64_t address;
    size_t pitch;
} Rows;

typedef struct {
    Rows to, from;
    size_t width, height; // Neither is 0, and the width is in bytes.
} RowCopy;

typedef struct {
    Rows to;
    size_t width, height;
    uint32_t value;
    unsigned value_bytes;
} RowFill;

cudaError_t cpu_check_copy(RowCopy copy);
cudaError_t cpu_queue_copy(RowCopy copy, cudaStream_t stream);
cudaError_t cpu_check_fill(RowFill fill);
cudaError_t cpu_queue_fill(RowFill fill, cudaStream_t stream);

// A bit for each device whose memory the kernels of `ordinal` may not touch.
uint64_t cpu_barred_devices(int ordinal);
