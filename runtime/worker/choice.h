// choice.h: which device a process runs on: the GPU or the CPU device, as ICUDA_DEVICE says.
#pragma once
#include "runtime/device/device.h"

DeviceOpener device_choice_open;
