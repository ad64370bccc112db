// launch.h: the one path that every launch takes, whichever call asked for it.
#pragma once
#include "runtime/check/checking.h"
#include "runtime/launch/loaded_kernel.h"

typedef struct {
    const void *handle;  // As given to stubs_add.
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
// Starts a kernel or a graph that has had its checks, unless they made a `finding`.
cudaError_t launch_after_check(LoadedKernel *kernel, const DeviceLaunch *launch, const Check *check,
                               const Error *finding);
// Fills in the `kernel` of a launch that a graph is to make, once that is within the limits.
cudaError_t launch_prepare_node(const void *handle, DeviceLaunch *launch, Error *err);
