// capacity.h: how much memory the machine has for each kind of allocation.
#pragma once
#include "runtime/device/device.h"
#include "runtime/shared/allocation.h"

// Whether `allocation` is more than the machine has at all, which a driver can be slow to notice.
bool capacity_is_exceeded(const Device *device, const Allocation *allocation);
// Sets the OutOfMemory for an allocation that found no room.
void capacity_explain_refusal(const Allocation *asked, Error *err);
