// cpu_limits.h: what cudaDeviceSetLimit sets on the CPU device. All its ordinals share them.
#pragma once
#include <driver_types.h>

cudaError_t cpu_get_limit(enum cudaLimit limit, size_t *value);
cudaError_t cpu_set_limit(enum cudaLimit limit, size_t value);

size_t cpu_stack_bytes(void);
// The size of the heap behind device code's malloc, which cannot change once this has been called.
size_t cpu_heap_bytes(void);
void cpu_heap_release(void); // It can change again.
