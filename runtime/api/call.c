#include "runtime/api/call.h"

#include <stdatomic.h>

#include "runtime/api/last_error.h"
#include "runtime/api/status.h"
#include "runtime/check/checking.h"
#include "runtime/check/unawaited.h"
#include "runtime/device/stream_table.h"
#include "runtime/launch/kernel_fault.h"
#include "runtime/shared/nvidia_libraries.h"

static struct {
    atomic_bool used[DEVICE_MAX_COUNT];
    atomic_bool any_used;
} in_use;
static _Thread_local Error detail;
// The sites of the next call and of this one, if they are per-thread; else 0.
static _Thread_local struct { Site next, current; } per_thread;

const Device *call_device_in_use(void) {
    return in_use.any_used ? device_if_open() : NULL;
}

void call_note_device(int ordinal) {
    stream_table_note_call(ordinal);
    atomic_store_explicit(&in_use.any_used, true, memory_order_relaxed);
    atomic_store_explicit(&in_use.used[ordinal], true, memory_order_relaxed);
}

void call_announce_per_thread(Site site) {
    per_thread.next = site;
}

bool call_is_per_thread(void) {
    return per_thread.current != 0;
}

Site call_site(Site caller) {
    return call_is_per_thread() ? per_thread.current : caller;
}

cudaStream_t call_stream(cudaStream_t stream) {
    return !stream && call_is_per_thread() ? cudaStreamPerThread : stream;
}

bool call_begin(void) {
    per_thread.current = per_thread.next;
    per_thread.next = 0;
    const Device *device = device_get(&detail);
    if (device)
        call_note_device(device->current());
    unawaited_begin_call();
    return device != NULL;
}

Error *call_error(void) {
    return &detail;
}

static void describe(const char *symbol, Site site, cudaError_t status, Error *err) {
    g_autofree char *name = nvidia_function_name(symbol);
    const char *code = status_name(status);
    if (!detail.message)
        error_set(err, status_kind(status), "%s failed: %s (%s)", name, status_text(status), code);
    else if (detail.kind == ERROR_CUDA && device_if_open())
        error_set(err, ERROR_CUDA, "%s failed with %s: %s", name, code, detail.message);
    else
        error_move(err, &detail);
    running_add_place(err, site);
}

// A call that merely meets a kernel's fault has nothing to add to its report.
static bool adopt_fault(cudaError_t status) {
    status_note_if_fatal(status);
    Error report = {0};
    bool is_fault = kernel_fault_report(&report) == status;
    if (is_fault)
        error_move(&detail, &report);
    error_clear(&report);
    return is_fault;
}

cudaError_t call_end(const char *name, Site site, cudaError_t status) {
    Error finding = {0};
    if (checking_take_finding(&finding)) {
        if (status_is_fatal(status) && call_device()->recover)
            status = cudaSuccess; // The finding is what the device's fault was.
        error_clear(&detail);
        running_fail(&finding);
    }
    if (status == cudaSuccess || status == cudaErrorNotReady)
        return status;
    bool is_fault = adopt_fault(status);
    if (detail.kind == ERROR_INTERRUPT) {
        Error interrupt = {0};
        error_move(&interrupt, &detail);
        running_fail(&interrupt);
    }
    if (last_error_set(status)) {
        Error err = {0};
        if (is_fault)
            error_move(&err, &detail);
        else
            describe(name, site, status, &err);
        last_error_keep(status, &err);
    }
    error_clear(&detail);
    return status;
}

cudaError_t call_refuse_value(const char *reason) {
    error_set(&detail, ERROR_CUDA, "%s", reason);
    return cudaErrorInvalidValue;
}

cudaError_t call_check_ordinal(int ordinal) {
    int count = call_device()->count();
    if (ordinal >= 0 && ordinal < count)
        return cudaSuccess;
    error_set(&detail, ERROR_CUDA, "there is no device %d; the highest is %d", ordinal, count - 1);
    return cudaErrorInvalidDevice;
}

cudaError_t call_only_queued(cudaError_t status) {
    if (!status)
        unawaited_note_no_wait();
    return status;
}

cudaError_t call_wait_for_devices(void) {
    unawaited_note_wait();
    const Device *device = call_device_in_use();
    if (!device)
        return cudaSuccess;
    int current = device->current(), count = device->count();
    cudaError_t first = device->synchronize();
    for (int ordinal = 0; ordinal < count; ordinal++) {
        if (!atomic_exchange(&in_use.used[ordinal], false) || ordinal == current)
            continue;
        cudaError_t status = device_wait_for(ordinal);
        if (!first || status_is_fatal(status))
            first = status;
    }
    return first;
}
