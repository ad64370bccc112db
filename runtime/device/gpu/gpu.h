// gpu.h: NVIDIA GPUs as a Device, through the driver and each GPU's primary context.
#pragma once
#include "runtime/device/device.h"

// Call it once. On failure `err` has the cause and the remedy, and the result is cudaErrorNoDevice
// only if the machine has no GPU: any other is a GPU whose driver does not work.
cudaError_t gpu_open(const Device **device, Error *err);
