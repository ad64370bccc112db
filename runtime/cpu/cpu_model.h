// cpu_model.h: the GPU that the CPU device stands in for: an A100, with fewer multiprocessors.
#pragma once
#include "runtime/device/device.h"

enum {
    MODEL_ARCH = 80,
    MODEL_BLOCK_THREADS = 1024,
    MODEL_SHARED_BYTES = 48 << 10, // Of a block, unless its kernel opts in to more.
    MODEL_SHARED_OPT_IN_BYTES = 163 << 10,
};

int cpu_model_multiprocessors(void);
cudaError_t cpu_model_attribute(int ordinal, enum cudaDeviceAttr attribute, int *value);
// How many blocks of `kernel` fit one multiprocessor at once.
int cpu_model_occupancy(const struct cudaFuncAttributes *kernel, int block_threads,
                        size_t dynamic_shared_bytes);

bool cpu_read_device_count(Error *err); // From ICUDA_CPU_DEVICES.
int cpu_device_count(void);
bool cpu_device_exists(int ordinal);
int cpu_current_device(void);
cudaError_t cpu_select_device(int ordinal);
