// reservation.h: chooses the range of slots to fit the machine, and reserves it. Not thread-safe.
//
// A driver with about 40 bits of addresses, as under WSL2 or on a Jetson, may never return from a
// request for terabytes. So the wide range is asked for only once the device has given an address
// as high, and then in pieces. Any other device gets a narrow range, as large as it will give.
#pragma once
#include "runtime/device/device.h"
#include "runtime/shared/addresses.h"

// The most that is asked for at once. A mapping must lie in one such piece of the range.
#define RESERVATION_PIECE_BYTES (UINT64_C(1) << 39)

// Makes an earlier worker's range this one's `slot_range`, unless it had none. Needs no device.
void reservation_inherit(SlotRange range);
// Reserves `slot_range` where it is.
cudaError_t reservation_renew(const Device *device);
// Reserves a new `slot_range`, which is empty if the device cannot map memory.
void reservation_choose(const Device *device);
