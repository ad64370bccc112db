// check_request.h: a launch that has been chosen for a check.
#pragma once
#include "runtime/base/running.h"
#include "runtime/launch/loaded_kernel.h"

typedef struct {
    LoadedKernel *kernel;
    const DeviceLaunch *launch;
    Site site;
    bool is_first; // Of its kernel in the cell, so worth a longer wait for the device.
} CheckRequest;
