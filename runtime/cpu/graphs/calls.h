// calls.h: the functions for graphs that libcudart has on a GPU, as the CPU device has them.
#pragma once
#include "runtime/device/device.h"

RuntimeFunction *calls_find(const char *name); // As Device's `runtime_function`.
