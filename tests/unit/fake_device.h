// fake_device.h: two devices that have memory and nothing else. Their blocks are memfds, so a test
// reads and writes an allocation at its address.
#pragma once
#include "runtime/device/device.h"

#define FAKE_DEVICE_BYTES (UINT64_C(4) << 30)

typedef struct {
    uint64_t used_bytes; // Of both devices together.
    int blocks, blocks_ever_created;
    int synchronized[2];
    // For a test to set.
    bool cannot_share, cannot_import;
    cudaError_t sticky_error;
} FakeDeviceState;

extern FakeDeviceState fake_device;

// Makes it this process's device.
void fake_device_install(void);
