// cpu_limits.h: what cudaDeviceSetLimit sets on the CPU device. All its ordinals share them.
#pragma once
#include <driver_types.h>

cudaError_t cpu_get_limit(enum cudaLimit limit, size_t *value);
cudaError_t cpu_set_limit(enum cudaLimit limit, size_t value);

size_t cpu_stack_bytes(void);
