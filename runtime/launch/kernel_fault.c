#include "runtime/launch/kernel_fault.h"

#include <inttypes.h>

#include "runtime/base/uplink.h"
#include "runtime/check/checking.h"
#include "runtime/check/spots.h"
#include "runtime/launch/in_flight.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/text.h"

enum { SUSPECTS_SHOWN = 8 };

// The first fault of a device that cannot describe its own.
static struct {
    GMutex lock;
    cudaError_t status;
    ErrorKind kind;
    const char *deed;
    Error report; // Made once.
} noted;

// The device's own words already say what is wrong with an address that is in an array.
static void add_address(Error *err, uint64_t address) {
    if (memory_find(address))
        return;
    Error reach = {0};
    spots_report_unchecked(
        "It reaches", spots_in_global(&(GlobalAccess){.address = address, .bytes = 1}), &reach);
    error_add_line(err, "  %s.", reach.message);
    error_clear(&reach);
}

static LaunchOrigin suspect_at(const GArray *suspects, guint index) {
    return g_array_index(suspects, LaunchOrigin, index);
}

// What all the suspects have in common.
static const char *title_of_all(const GArray *suspects) {
    const char *name = suspects->len ? suspect_at(suspects, 0).kernel->limits.name : NULL;
    for (guint i = 1; i < suspects->len; i++)
        if (suspect_at(suspects, i).kernel->limits.name != name)
            name = NULL;
    return name ? text_kernel_title(name) : "a kernel";
}

// Leaves the launches of `kernel`, if there are any.
static void narrow_to(GArray *suspects, const DeviceKernel *kernel) {
    bool is_among = false;
    for (guint i = 0; i < suspects->len; i++)
        is_among |= suspect_at(suspects, i).kernel->kernel == kernel;
    for (guint i = suspects->len; is_among && i-- > 0;)
        if (suspect_at(suspects, i).kernel->kernel != kernel)
            g_array_remove_index(suspects, i);
}

static void add_launches(Error *err, const GArray *suspects) {
    if (suspects->len > 1)
        error_add_line(err, "  Several launches were in flight, and it could be any of these:");
    for (guint i = 0; i < MIN(suspects->len, SUSPECTS_SHOWN); i++) {
        LaunchOrigin origin = suspect_at(suspects, i);
        g_autofree char *place = running_describe(origin.site);
        error_add_line(err, "  %s%s%s", text_kernel_title(origin.kernel->limits.name),
                       place ? " was launched at " : "", place ? place : "");
    }
    if (suspects->len > SUSPECTS_SHOWN)
        error_add_line(err, "  and %u more", suspects->len - SUSPECTS_SHOWN);
}

static void add_consequence(Error *err) {
    footprint_note_partial_work();
    error_add_line(err, "  It may have been partly applied to your arrays.");
    if (device_if_open()->count() > 1)
        error_add_line(err, "  Any work that the other devices had not finished was stopped too.");
}

static void set_stopped(Error *err, const char *title) {
    error_set(err, ERROR_INTERRUPT, "the cell was interrupted, and %s was stopped halfway", title);
}

// A device that knows its fault

static void describe(const DeviceFault *fault, Error *err) {
    g_autofree char *name = text_kernel_name(fault->symbol);
    g_autofree char *place = loaded_kernel_describe_location(fault->kernel, fault->location);
    bool was_stopped = fault->error.kind == ERROR_INTERRUPT;
    if (was_stopped)
        set_stopped(err, text_kernel_title(name));
    else
        error_set(err, fault->error.kind, "%s %s", text_kernel_title(name), fault->error.message);
    if (place)
        error_add_line(err, "  %s", place);
    g_autofree char *thread =
        text_thread((uint64_t[]){fault->thread.x, fault->thread.y, fault->thread.z},
                    (uint64_t[]){fault->block.x, fault->block.y, fault->block.z});
    if (!was_stopped)
        error_add_line(err, "  %s", thread);
    if (!was_stopped && fault->address)
        add_address(err, fault->address);
    g_autoptr(GArray) suspects = in_flight_suspects();
    narrow_to(suspects, fault->kernel);
    add_launches(err, suspects);
    add_consequence(err);
}

static cudaError_t report_known(const Device *device, Error *err) {
    DeviceFault fault;
    if (!device->fault(&fault))
        return cudaSuccess;
    if (fault.kernel)
        describe(&fault, err);
    else
        error_move(err, &fault.error);
    error_clear(&fault.error);
    return fault.status;
}

// A device that gives only a status

// The driver prints them when it next waits, and the kernel process picks them out of stderr.
static bool describe_assert(const GArray *suspects, Error *err) {
    device_if_open()->synchronize();
    g_auto(Answer) answer = {0};
    uplink_try(&(Ask){.kind = ASK_FAILED_ASSERTS}, &answer);
    const FailedAsserts *failure = &answer.failed_asserts;
    uint64_t count = failure->count;
    if (count == 0)
        return false;
    error_set(err, ERROR_DEVICE_ASSERT, "%s fails assert(%s)", title_of_all(suspects),
              failure->expression);
    PtxLocation location = {failure->file, failure->line, NULL};
    g_autofree char *place = NULL;
    for (guint i = 0; i < suspects->len && !place; i++)
        place = loaded_kernel_describe_location(suspect_at(suspects, i).kernel->kernel, &location);
    if (place)
        error_add_line(err, "  %s", place);
    g_autofree char *others =
        count > 1 ? g_strdup_printf("; at least %" PRIu64 " threads in all", count) : g_strdup("");
    error_add_line(err, "  thread (%s) of block (%s)%s", failure->thread, failure->block, others);
    return true;
}

static void describe_noted(Error *err) {
    g_autoptr(GArray) suspects = in_flight_suspects();
    if (noted.status != cudaErrorAssert || !describe_assert(suspects, err))
        error_set(err, noted.kind, "%s %s", title_of_all(suspects), noted.deed);
    add_launches(err, suspects);
    if (suspects->len == 0)
        error_add_line(err, "  None of the cell's own launches was running: it was the work of a "
                            "library, a graph or a copy.");
    else if (noted.kind == ERROR_INVALID_ACCESS)
        error_add_line(err, "  A GPU does not tell the line or the thread; only a check does.");
    add_consequence(err);
}

void kernel_fault_note(cudaError_t status, ErrorKind kind, const char *deed) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&noted.lock);
    if (noted.status)
        return;
    noted.status = status;
    noted.kind = kind;
    noted.deed = deed;
}

static cudaError_t report_noted(Error *err) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&noted.lock);
    if (!noted.status)
        return cudaSuccess;
    if (!noted.report.kind)
        describe_noted(&noted.report);
    error_set(err, noted.report.kind, "%s", noted.report.message);
    return noted.status;
}

cudaError_t kernel_fault_report(Error *err) {
    const Device *device = device_if_open();
    if (!device)
        return cudaSuccess;
    cudaError_t status = device->fault ? report_known(device, err) : report_noted(err);
    if (status && err->kind != ERROR_INTERRUPT)
        checking_explain_fault(err);
    return status;
}

void kernel_fault_describe_stop(Error *err) {
    g_autoptr(GArray) suspects = in_flight_suspects();
    set_stopped(err, title_of_all(suspects));
    add_launches(err, suspects);
    add_consequence(err);
}
