// launch.h: the one path that every launch takes, whichever call asked for it.
#pragma once
#include "runtime/base/running.h"
#include "runtime/device/device.h"

typedef struct {
    const void *handle;  // As given to registry_add.
    DeviceLaunch launch; // Its `kernel` is found from the handle.
    Site site;
    // The sizes of the arguments on the host. Only <<<>>> knows them.
    bool has_sizes;
    const size_t *argument_bytes;
    size_t argument_count;
} LaunchRequest;

// The device is open. `err` is filled in where there is more to say than the status does. What a
// check finds ends the cell, through running_fail.
cudaError_t launch_kernel(const LaunchRequest *request, Error *err);
// Fills in the `kernel` of a launch that a graph is to make, once that is within the limits.
cudaError_t launch_prepare_node(const void *handle, DeviceLaunch *launch, Error *err);
