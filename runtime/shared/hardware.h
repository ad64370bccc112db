// hardware.h: whether a machine has an NVIDIA GPU, found without its driver.
#pragma once
#include <stdbool.h>

// Looks at the /dev and /sys under `root`.
bool hardware_has_gpu(const char *root);
