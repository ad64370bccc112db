// occupancy_view.h: how full a kernel keeps a multiprocessor at each block size.
#pragma once
#include <jansson.h>

#include "runtime/shared/architecture.h"

typedef struct {
    const char *name;
    int registers, shared_bytes; // Static and dynamic together.
    int largest_block;
} KernelNeeds;

// A bundle with a table and a plot. One block's shared memory must fit the architecture.
json_t *occupancy_view(const Architecture *architecture, const KernelNeeds *kernel);
