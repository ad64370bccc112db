// workspace.h: device memory for the runtime's own work, whose failures are not the user's errors.
#pragma once
#include <stdint.h>

// On the current device; 0 if there is no room.
uint64_t workspace_allocate(uint64_t bytes);
// Frees an allocation of any kind, and accepts 0. That fails only on a device with a fault, which
// the cell's end reports.
void workspace_free(uint64_t address);
