// inventory_view.h: lists of what a notebook has, each as a new bundle.
#pragma once
#include <jansson.h>

// For the worker's answers to "arrays" and "devices" (runtime/worker/inventory.h).
json_t *inventory_view_arrays(const json_t *answer);
json_t *inventory_view_devices(const json_t *answer);
// One line for each of the compiler's "kernels" rows, but for our own. NULL if that leaves none.
json_t *inventory_view_kernels(const json_t *kernels);
