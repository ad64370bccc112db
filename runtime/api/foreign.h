// foreign.h: the kernels that no cell defines, which libcudart knows and we do not. They run on a
// GPU alone, and unchecked. Safe from any thread.
#pragma once
#include "runtime/api/cudart.h"

// Inside SERVE: `own`, or for such a kernel libcudart's `function` on these arguments.
#define OWN_OR_FOREIGN(handle, own, function, ...)                                                 \
    (foreign_is_kernel(handle) ? HAND_ON(foreign_refuse(), function, __VA_ARGS__) : (own))

bool foreign_is_kernel(const void *handle); // The device is open.
cudaError_t foreign_refuse(void);
