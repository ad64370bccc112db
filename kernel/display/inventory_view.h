// inventory_view.h: lists of what a notebook has, each as a new bundle.
#pragma once
#include "runtime/shared/messages.h"

json_t *inventory_view_arrays(const ArrayList *arrays);
json_t *inventory_view_devices(const DeviceList *devices);
// One line for each of the compiler's "kernels" rows, but for our own. NULL if that leaves none.
json_t *inventory_view_kernels(const json_t *kernels);
