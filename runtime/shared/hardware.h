// hardware.h: what a machine has by way of an NVIDIA GPU, found without its driver.
#pragma once
#include <stdbool.h>

// Looks at the /dev and /sys under `root`.
bool hardware_has_gpu(const char *root);
// Whether it is WSL2, whose GPUs are run by Windows' driver.
bool hardware_is_under_windows(const char *root);
