// cpu_capacity.h: how much memory this process can count on.
#pragma once
#include <stdint.h>

// The machine's memory, or the limit of the process's control group or of one above it, if that is
// less. Looks at the /proc and /sys under `root`.
uint64_t cpu_capacity_bytes(const char *root);
