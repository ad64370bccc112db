#include "runtime/launch/launch.h"

#include <stdio.h>

#include "runtime/base/running.h"
#include "runtime/base/uplink.h"
#include "runtime/check/check_clock.h"
#include "runtime/check/unawaited.h"
#include "runtime/check/written.h"
#include "runtime/device/stream_table.h"
#include "runtime/launch/in_flight.h"
#include "runtime/launch/stubs.h"
#include "runtime/launch/timing.h"

static cudaError_t find_capturing(cudaStream_t stream, bool *capturing) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    cudaError_t status = cudaSuccess;
    if (stream && stream != cudaStreamLegacy) // The legacy stream is never captured.
        status = device_if_open()->stream_capture_status(stream, &capture);
    *capturing = capture != cudaStreamCaptureStatusNone;
    return status;
}

static cudaError_t check_geometry(const LoadedKernel *kernel, const DeviceLaunch *launch,
                                  Error *err) {
    dim3 grid = launch->grid, block = launch->block;
    Geometry geometry = {
        {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, launch->shared_bytes};
    cudaError_t status = limits_check(&kernel->device_limits, &kernel->limits, &geometry, err);
    if (status || !launch->cooperative)
        return status;
    int resident_blocks;
    status = device_if_open()->kernel_occupancy(kernel->kernel, (int)(block.x * block.y * block.z),
                                                launch->shared_bytes, &resident_blocks);
    return status ? status
                  : limits_check_cooperative(&kernel->device_limits, &kernel->limits, &geometry,
                                             resident_blocks, err);
}

static cudaError_t check_arguments(const LoadedKernel *kernel, const LaunchRequest *request,
                                   Error *err) {
    if (request->has_sizes)
        return loaded_kernel_check_arguments(kernel, request->argument_bytes,
                                             request->argument_count, err);
    bool needs_some = kernel->parameter_bytes && kernel->parameter_bytes->len > 0;
    return needs_some && !request->launch.arguments ? cudaErrorInvalidValue : cudaSuccess;
}

// The launch is known to be valid, and is to run now. Whatever is done to a user's kernel beyond
// starting it is done here.
static cudaError_t run(LoadedKernel *kernel, const DeviceLaunch *launch, Site site, Error *err) {
    if (this_cell.is_repeating) {
        this_cell.repeated_launches++;
        this_cell.repeated_math_kinds |= checking_math_kind(kernel->checked);
        footprint_note_any_write();
        written_note_everything();
        return device_if_open()->launch(launch);
    }
    const char *notice = kernel->ours ? NULL : device_take_notice();
    if (notice)
        uplink_try(&(Ask){ASK_SHOW_TEXT, .show.text = notice}, NULL);
    Check check = {.is_hurried = check_clock_must_hurry(launch->stream)};
    Flight flight = in_flight_begin((LaunchOrigin){kernel, site}, launch->stream);
    checking_examine(&(CheckRequest){kernel->checked, launch, .site = site}, &check, err);
    cudaError_t status = launch_after_check(kernel, launch, &check, err);
    in_flight_end(flight);
    if (!status && !err->kind)
        unawaited_note_launch(kernel, check.stored, launch->stream, site);
    g_clear_pointer(&check.stored, g_array_unref);
    if (err->kind)
        running_fail(err);
    return status;
}

cudaError_t launch_after_check(LoadedKernel *kernel, const DeviceLaunch *launch, const Check *check,
                               const Error *finding) {
    if (finding->kind && check->is_paused)
        check_clock_mark_end(launch->stream);
    cudaError_t status = finding->kind          ? cudaSuccess
                         : this_cell.is_untimed ? device_if_open()->launch(launch)
                                                : timing_launch(kernel, launch, check);
    checking_finish(check);
    return status;
}

cudaError_t launch_kernel(const LaunchRequest *request, Error *err) {
    DeviceLaunch launch = request->launch;
    LoadedKernel *kernel;
    bool capturing;
    cudaError_t status = stream_table_check(launch.stream, err);
    if (!status)
        status = find_capturing(launch.stream, &capturing);
    if (!status)
        status = capturing ? stubs_prepare_node(request->handle, &kernel, err)
                           : stubs_prepare(request->handle, launch.stream, &kernel, err);
    if (status || (status = check_geometry(kernel, &launch, err)) ||
        (status = check_arguments(kernel, request, err)))
        return status;
    launch.kernel = kernel->kernel;
    return capturing ? device_if_open()->launch(&launch) : run(kernel, &launch, request->site, err);
}

cudaError_t launch_prepare_node(const void *handle, DeviceLaunch *launch, Error *err) {
    LoadedKernel *kernel;
    cudaError_t status = stubs_prepare_node(handle, &kernel, err);
    if (status || (status = check_geometry(kernel, launch, err)))
        return status;
    launch->kernel = kernel->kernel;
    return cudaSuccess;
}
