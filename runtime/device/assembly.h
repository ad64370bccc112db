// assembly.h: loads PTX that has no cubin yet. The kernel process assembles it, and caches that.
#pragma once
#include "runtime/device/device.h"

// As the open device's module_load, for `code` whose own cubin is ignored.
cudaError_t assembly_load(const DeviceCode *code, int arch, DeviceModule **module, Error *err);
