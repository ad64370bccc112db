// cpu.h: the machine's own cores as a Device, which runs PTX under the rules of an sm_80 GPU.
#pragma once
#include "runtime/device/device.h"

// Call it once. It presents ICUDA_CPU_DEVICES devices, and fails only if that is no valid count.
cudaError_t cpu_open(const Device **device, Error *err);
