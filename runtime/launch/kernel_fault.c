#include "runtime/launch/kernel_fault.h"

#include <inttypes.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/base/uplink.h"
#include "runtime/launch/in_flight.h"
#include "runtime/launch/registry.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/memory/slots.h"

// Farther than this from every allocation, an address outside the slots is not an overrun.
enum { NEAR_BYTES = 4096, NULL_PAGE_BYTES = 1 << 16 };
enum { SUSPECTS_SHOWN = 8 };

// The first fault of a device that cannot describe its own.
static struct {
    GMutex lock;
    cudaError_t status;
    ErrorKind kind;
    const char *text;
    Error report; // Made once.
} noted;

static uint64_t distance(const Allocation *allocation, uint64_t address) {
    uint64_t end = allocation->address + allocation->size;
    if (address < allocation->address)
        return allocation->address - address;
    return address < end ? 0 : address - end;
}

static void add_neighbour(Error *err, uint64_t address, const Allocation *near) {
    g_autofree char *label = allocation_label(near);
    uint64_t bytes = distance(near, address);
    if (address < near->address)
        error_add_line(err, "  The address is %" PRIu64 " byte%s before the start of %s.", bytes,
                       text_plural(bytes), label);
    else
        error_add_line(err,
                       "  The address is at byte %" PRIu64 " of %s, which has %" PRIu64 " byte%s.",
                       address - near->address, label, near->size, text_plural(near->size));
}

static void add_address(Error *err, uint64_t address) {
    const Allocation *freed = memory_find_freed(address), *near = memory_nearest(address);
    if (freed && !memory_find(address)) {
        g_autofree char *label = allocation_label(freed);
        error_add_line(err, "  The address is in %s, which was freed%s%s.", label,
                       *freed->freed_where ? " at " : "", freed->freed_where);
    } else if (near && (slots_contain(address) || distance(near, address) < NEAR_BYTES)) {
        add_neighbour(err, address, near);
    } else if (address < NULL_PAGE_BYTES) {
        error_add_line(err, "  The address comes from a null pointer.");
    } else if (!slots_contain(address)) {
        error_add_line(err, "  The address is in no allocation. A kernel can reach host memory "
                            "only if it is pinned, managed or registered.");
    }
}

static const char *title_of(const char *kernel_name) {
    return loaded_kernel_is_ours(kernel_name) ? "an array's initialiser" : kernel_name;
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
    return name ? title_of(name) : "a kernel";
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
        error_add_line(err, "  %s%s%s", title_of(origin.kernel->limits.name),
                       place ? " was launched at " : "", place ? place : "");
    }
    if (suspects->len > SUSPECTS_SHOWN)
        error_add_line(err, "  and %u more", suspects->len - SUSPECTS_SHOWN);
}

static void add_consequence(Error *err) {
    error_add_line(err, "  It may have been partly applied to your arrays.");
}

static void set_stopped(Error *err, const char *title) {
    error_set(err, ERROR_INTERRUPT, "the cell was interrupted, and %s was stopped halfway", title);
}

// A device that knows its fault

static void describe(const DeviceFault *fault, Error *err) {
    g_autofree char *name = text_kernel_name(fault->symbol);
    g_autofree char *place = registry_describe_location(fault->kernel, fault->location);
    bool was_stopped = fault->error.kind == ERROR_INTERRUPT;
    if (was_stopped)
        set_stopped(err, title_of(name));
    else
        error_set(err, fault->error.kind, "in %s: %s", title_of(name), fault->error.message);
    if (place)
        error_add_line(err, "  %s", place);
    uint3 thread = fault->thread, block = fault->block;
    if (!was_stopped)
        error_add_line(err, "  thread (%u,%u,%u) of block (%u,%u,%u)", thread.x, thread.y, thread.z,
                       block.x, block.y, block.z);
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
static json_t *failed_asserts(void) {
    Error ignored = {0};
    device_if_open()->synchronize();
    json_t *summary = uplink_call(json_pack("{s:s}", "type", "failed_asserts"), &ignored);
    error_clear(&ignored);
    return summary;
}

static bool describe_assert(const GArray *suspects, Error *err) {
    json_auto_t *failure = failed_asserts();
    int64_t count = json_get_int(failure, "count");
    if (count == 0)
        return false;
    error_set(err, ERROR_DEVICE_ASSERT, "in %s: fails assert(%s)", title_of_all(suspects),
              json_get_string(failure, "expression"));
    PtxLocation location = {json_get_string(failure, "file"), (int)json_get_int(failure, "line"),
                            NULL};
    g_autofree char *place = NULL;
    for (guint i = 0; i < suspects->len && !place; i++)
        place = registry_describe_location(suspect_at(suspects, i).kernel->kernel, &location);
    if (place)
        error_add_line(err, "  %s", place);
    g_autofree char *others =
        count > 1 ? g_strdup_printf("; at least %" PRId64 " threads in all", count) : g_strdup("");
    error_add_line(err, "  thread (%s) of block (%s)%s", json_get_string(failure, "thread"),
                   json_get_string(failure, "block"), others);
    return true;
}

static void describe_noted(Error *err) {
    g_autoptr(GArray) suspects = in_flight_suspects();
    if (noted.status != cudaErrorAssert || !describe_assert(suspects, err))
        error_set(err, noted.kind, "in %s: %s", title_of_all(suspects), noted.text);
    add_launches(err, suspects);
    if (suspects->len == 0)
        error_add_line(err, "  None of the cell's own launches was running: it was the work of a "
                            "library, a graph or a copy.");
    else if (noted.kind == ERROR_INVALID_ACCESS)
        error_add_line(err, "  A GPU does not tell the line or the thread; a checked launch does "
                            "(%%%%check).");
    add_consequence(err);
}

void kernel_fault_note(cudaError_t status, ErrorKind kind, const char *text) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&noted.lock);
    if (noted.status)
        return;
    noted.status = status;
    noted.kind = kind;
    noted.text = text;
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
    return device->fault ? report_known(device, err) : report_noted(err);
}

void kernel_fault_describe_stop(Error *err) {
    g_autoptr(GArray) suspects = in_flight_suspects();
    set_stopped(err, title_of_all(suspects));
    add_launches(err, suspects);
    add_consequence(err);
}
