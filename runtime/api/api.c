#include "runtime/api/api.h"

#include "runtime/api/call.h"
#include "runtime/api/copy_timing.h"
#include "runtime/api/cudart.h"
#include "runtime/api/graphs.h"
#include "runtime/api/last_error.h"
#include "runtime/api/status.h"
#include "runtime/base/running.h"
#include "runtime/check/checking.h"
#include "runtime/check/unawaited.h"
#include "runtime/launch/in_flight.h"
#include "runtime/launch/kernel_fault.h"
#include "runtime/launch/timeline.h"
#include "runtime/launch/timing.h"

static bool can_recover(void) {
    return device_if_open() && device_if_open()->recover;
}

static void recover(void) {
    device_if_open()->recover();
    last_error_clear_fatal();
}

void api_discard_launches(void) {
    g_auto(Store) store = {0};
    if (!api_device_is_lost())
        cupti_flush();
    timing_take(&(LaunchTable){0}, &store);
    copy_timing_take(&(LaunchTable){0}, &store);
}

bool api_enter_device(Error *err) {
    unawaited_note_wait();
    const Device *device = device_get(err);
    if (!device)
        return false;
    device->select(device->current());
    call_note_device(device->current());
    return true;
}

void api_begin_cell(void) {
    if (can_recover())
        recover();
    const Device *device = call_device_in_use();
    if (device) // The cell's first call may be one that goes straight to libcudart.
        device->select(device->current());
    Error between_cells = {0}; // From a thread that an earlier cell left running.
    last_error_collect_all(&between_cells);
    error_clear(&between_cells);
    api_discard_launches();
    in_flight_clear();
    running_begin_cell();
    checking_begin_cell();
}

void api_finish_work(void) {
    call_wait_for_devices();
}

// No line of the cell is waiting, so the report names none.
static void wait_for_devices(void) {
    cudaError_t status = call_wait_for_devices();
    status_note_if_fatal(status);
    if (!status || !last_error_set(status))
        return;
    Error err = {0};
    if (!kernel_fault_report(&err))
        error_set(&err, status_kind(status), "the cell's work on the device failed: %s (%s)",
                  status_text(status), status_name(status));
    last_error_keep(status, &err);
}

static bool has_same_headline(const Error *a, const Error *b) {
    g_autofree char *headline = error_headline(b);
    return a->kind == b->kind && g_str_has_prefix(a->message, headline);
}

// Takes `other`, which may be clear, or may tell of the same thing.
static void add_other(Error *err, Error *other) {
    if (!err->kind)
        error_move(err, other);
    else if (other->kind && other->kind != ERROR_INTERRUPT && !has_same_headline(err, other))
        error_add_line(err, "Afterwards, %s: %s", error_name(other->kind), other->message);
    error_clear(other);
}

// A kernel's fault cannot be collected. It comes before whatever ended the host code, which is
// most often the program's own check of a call that returned it.
static void add_fault(Error *err, Error *fault) {
    Error first = {0};
    last_error_collect_all(&first);
    if (fault->kind == ERROR_INTERRUPT)
        error_clear(&first);
    add_other(&first, fault);
    add_other(&first, err);
    error_move(err, &first);
    api_discard_launches(); // They count launches that were dropped.
    if (can_recover())
        recover();
}

// Waits for the devices. False if a kernel had a fault, which is then in `err`.
static bool end_work(Error *err) {
    cudart_adopt_error();
    if (graphs_abandon_captures()) {
        Error open = {0};
        error_set(&open, ERROR_CUDA,
                  "a stream capture was still open at the end of the cell, and has been discarded");
        error_add_line(&open, "  Call cudaStreamEndCapture in the cell that begins the capture.");
        add_other(err, &open);
    }
    wait_for_devices();
    Error found = {0};
    if (!kernel_fault_report(&found) && !checking_take_finding(&found))
        return true;
    add_fault(err, &found);
    return false;
}

// Takes `found`, an error that nobody collected. A wrong answer is most often its consequence.
static void add_uncollected(Error *err, Error *found) {
    if (found->kind && (!err->kind || err->kind == ERROR_MISMATCH)) {
        add_other(found, err);
        error_move(err, found);
    } else if (found->kind == ERROR_LAUNCH && err->kind != ERROR_INTERRUPT &&
               !has_same_headline(err, found)) {
        error_add_line(err, "Before that, %s: %s", error_name(found->kind), found->message);
    }
    error_clear(found);
}

bool api_settle(uint64_t mark, Error *err) {
    Error found = {0};
    if (end_work(err))
        last_error_collect_since(mark, &found);
    add_uncollected(err, &found);
    return !err->kind;
}

bool api_end_cell(Error *err) {
    Error found = {0};
    if (end_work(err))
        last_error_collect_all(&found);
    add_uncollected(err, &found);
    if (call_device_in_use() && !api_device_is_lost() && !checking_end_cell(&found))
        add_other(err, &found);
    return !err->kind;
}

bool api_device_is_lost(void) {
    return last_error_fatal() != cudaSuccess && !can_recover();
}

static void hear_of_library_kernel(const LibraryKernel *kernel) {
    timing_add_library_kernel(kernel);
    timeline_add_library_kernel(kernel);
}

void api_trace_libraries(void) {
    const Device *device = device_if_open();
    if (!device || !device->runs_nvidia_libraries || cupti_is_tracing())
        return;
    cupti_start(hear_of_library_kernel);
    if (!cupti_is_tracing())
        return;
    call_note_device(device->current()); // A library's own runtime makes no call that we see.
    timeline_prepare();
}

bool api_stop_tracing(void) {
    if (!cupti_is_tracing() || api_device_is_lost())
        return false;
    cupti_stop(this_cell.threads <= 1);
    return true;
}

bool api_take_timeline(Timeline *timeline, Store *store) {
    if (api_device_is_lost())
        return false;
    if (call_device_in_use() && !stream_table_is_capturing())
        wait_for_devices();
    return timeline_take(timeline, store);
}

// Only a kernel that has finished is heard of.
static void collect_library_kernels(void) {
    if (!cupti_is_tracing() || api_device_is_lost() || stream_table_is_capturing())
        return;
    wait_for_devices();
    if (!api_device_is_lost())
        cupti_flush();
}

bool api_take_launches(LaunchTable *table, Store *store) {
    collect_library_kernels();
    bool has_copies = copy_timing_is_notable();
    if (!timing_has_launches() && !has_copies)
        return false;
    if (!api_device_is_lost())
        wait_for_devices(); // So that what the kernels printed comes before the table.
    *table = (LaunchTable){.on_cpu = device_if_open()->interprets_ptx,
                           .is_full = this_cell.check == CHECK_FULL};
    timing_take(table, store);
    copy_timing_take(table, store);
    return table->launches.count || has_copies;
}

uint64_t api_error_mark(void) {
    return last_error_mark();
}

bool api_take_error(uint64_t mark, Error *err) {
    return last_error_collect_since(mark, err);
}

// The runtime API's error handling. None of it opens a device.

cudaError_t cudaGetLastError(void) {
    cudart_adopt_error();
    return last_error_collect();
}

cudaError_t cudaPeekAtLastError(void) {
    cudart_adopt_error();
    return last_error_peek();
}

const char *cudaGetErrorName(cudaError_t error) {
    return status_name(error);
}

const char *cudaGetErrorString(cudaError_t error) {
    return status_text(error);
}
