#include "runtime/worker/measure/inputs.h"

#include <string.h>
#include <unistd.h>

#include "runtime/api/status.h"
#include "runtime/device/stream_table.h"
#include "runtime/launch/module.h"
#include "runtime/memory/arena.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/workspace.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"
#include "runtime/worker/measure/scan.h"

enum { ALIGNMENT_BYTES = 256, CHUNK_BYTES = 1 << 20 };

typedef struct {
    uint64_t address, size, serial;
    int device;
    bool is_local; // The current device's own memory, or managed.
    bool is_managed;
    uint64_t copy;
    bool has_changed;
} Saved;

// This and all that it points to but `scan` lie in the arena, or in lasting device memory.
struct Inputs {
    DeviceKernel *scan;
    Saved *saved;
    guint saved_count;
    HostValues *values;
    uint64_t record_bytes;
    uint64_t on_device; // It starts with the scan's word. 0 if there was no room.
    char *on_host;
    uint64_t host_bytes;
    volatile bool is_complete; // The worker may die at any instant.
};

static uint64_t padded(uint64_t bytes) {
    return round_up(bytes, ALIGNMENT_BYTES);
}

// The timed code may have freed it.
static const Allocation *find_live(uint64_t address, uint64_t serial) {
    const Allocation *allocation = memory_find(address);
    return allocation && allocation->serial == serial ? allocation : NULL;
}

static bool is_kept_on_device(const Inputs *inputs, const Saved *saved) {
    return saved->is_local && inputs->on_device;
}

static cudaError_t copy_now(int ordinal, uint64_t to, uint64_t from, uint64_t bytes) {
    const Device *device = device_if_open();
    int current = device->current();
    cudaError_t status = device->select(ordinal);
    if (!status)
        status = device->copy((void *)to, (void *)from, bytes, NULL);
    if (!status)
        status = stream_table_finish_stream(NULL);
    device->select(current);
    return status;
}

static cudaError_t transfer(const Inputs *inputs, const Saved *saved, uint64_t to, uint64_t from) {
    return is_kept_on_device(inputs, saved)
               ? device_if_open()->copy((void *)to, (void *)from, saved->size, NULL)
               : copy_now(saved->device, to, from, saved->size);
}

// Saving

static GArray *list_allocations(void) {
    GArray *list = g_array_new(false, false, sizeof(Saved));
    g_autoptr(GPtrArray) live = memory_list();
    int current = device_if_open()->current();
    for (guint i = 0; i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        Saved saved = {.address = allocation->address,
                       .size = allocation->size,
                       .serial = allocation->serial,
                       .device =
                           allocation_is_host_visible(allocation) ? current : allocation->device,
                       .is_managed = allocation->kind == ALLOCATION_MANAGED};
        saved.is_local = saved.device == current && allocation->kind != ALLOCATION_PINNED;
        if (allocation->kind != ALLOCATION_INTERNAL && saved.size)
            g_array_append_val(list, saved);
    }
    return list;
}

static uint64_t count_bytes(const Inputs *inputs, bool are_local) {
    uint64_t bytes = 0;
    for (guint i = 0; i < inputs->saved_count; i++) {
        const Saved *saved = &inputs->saved[i];
        bytes += saved->is_local == are_local ? padded(saved->size) : 0;
    }
    return bytes;
}

static uint64_t whole_pages(uint64_t bytes) {
    uint64_t page = (uint64_t)getpagesize();
    return round_up(bytes, page);
}

// The arena promises memory that the machine does not have, and takes back only whole pages.
static void *allocate_on_host(uint64_t bytes) {
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    Error ignored = {0};
    void *room = bytes <= installed / 4
                     ? arena_allocate("", 1, whole_pages(bytes), (size_t)getpagesize(), &ignored)
                     : NULL;
    error_clear(&ignored);
    return room;
}

static uint64_t allocate_on_device(uint64_t bytes) {
    MemoryRequest request = {.kind = ALLOCATION_INTERNAL, .size = bytes, .is_lasting = true};
    Error ignored = {0};
    uint64_t address = 0;
    memory_allocate(&request, &address, &ignored);
    error_clear(&ignored);
    return address;
}

static bool find_room(Inputs *inputs, Error *err) {
    uint64_t local = count_bytes(inputs, true), other = count_bytes(inputs, false);
    inputs->on_device = local ? allocate_on_device(ALIGNMENT_BYTES + local) : 0;
    inputs->host_bytes = other + (inputs->on_device ? 0 : local);
    if (inputs->host_bytes == 0 || (inputs->on_host = allocate_on_host(inputs->host_bytes)))
        return true;
    g_autofree char *size = text_bytes(local + other);
    error_set(err, ERROR_OUT_OF_MEMORY,
              "timing needs a copy of all %s of device memory in use, to put it back afterwards, "
              "and there is no room on the device or the host",
              size);
    error_add_line(err, "  The code was not run. %%arrays lists what %%free can release.");
    return false;
}

static bool copy_out(Inputs *inputs, Error *err) {
    uint64_t on_device = inputs->on_device + ALIGNMENT_BYTES, on_host = (uintptr_t)inputs->on_host;
    cudaError_t status = cudaSuccess;
    for (guint i = 0; !status && i < inputs->saved_count; i++) {
        Saved *saved = &inputs->saved[i];
        uint64_t *next = is_kept_on_device(inputs, saved) ? &on_device : &on_host;
        saved->copy = *next;
        *next += padded(saved->size);
        status = transfer(inputs, saved, saved->copy, saved->address);
    }
    if (!status)
        status = stream_table_finish_stream(NULL);
    return !status || error_set(err, status_kind(status), "the arrays could not be saved: %s",
                                status_text(status));
}

static Inputs *make_record(DeviceKernel *scan, Frame frame) {
    g_autoptr(GArray) saved = list_allocations();
    uint64_t bytes = sizeof(Inputs) + saved->len * sizeof(Saved) + host_values_size(frame);
    Inputs *inputs = allocate_on_host(bytes);
    if (!inputs)
        return NULL;
    *inputs = (Inputs){scan, (Saved *)(inputs + 1), saved->len, .record_bytes = bytes};
    for (guint i = 0; i < saved->len; i++)
        inputs->saved[i] = g_array_index(saved, Saved, i);
    inputs->values = host_values_save(inputs->saved + saved->len, frame);
    return inputs;
}

Inputs *inputs_save(DeviceKernel *scan, Frame frame, Error *err) {
    Inputs *inputs = memory_choices()->inputs = make_record(scan, frame);
    if (!inputs)
        error_set(err, ERROR_OUT_OF_MEMORY,
                  "timing needs a copy of the host's variables, to put them back afterwards, and "
                  "there is no room for it");
    else if (find_room(inputs, err) && copy_out(inputs, err))
        inputs->is_complete = true;
    else
        g_clear_pointer(&inputs, inputs_free);
    return inputs;
}

void inputs_free(Inputs *inputs) {
    if (!inputs)
        return;
    inputs->is_complete = false;
    workspace_free(inputs->on_device);
    if (inputs->on_host)
        arena_release(inputs->on_host, whole_pages(inputs->host_bytes));
    memory_choices()->inputs = NULL;
    arena_release(inputs, whole_pages(inputs->record_bytes));
}

// Comparing

static cudaError_t compare_on_host(const Inputs *inputs, Saved *saved) {
    uint64_t chunk = MIN(saved->size, CHUNK_BYTES);
    g_autofree char *now = g_malloc(chunk), *fetched = g_malloc(chunk);
    cudaError_t status = cudaSuccess;
    for (uint64_t at = 0; !status && !saved->has_changed && at < saved->size; at += chunk) {
        uint64_t bytes = MIN(chunk, saved->size - at);
        const char *before = (const char *)(saved->copy + at);
        status = copy_now(saved->device, (uintptr_t)now, saved->address + at, bytes);
        if (!status && is_kept_on_device(inputs, saved)) {
            status = copy_now(saved->device, (uintptr_t)fetched, saved->copy + at, bytes);
            before = fetched;
        }
        saved->has_changed = !status && memcmp(now, before, bytes) != 0;
    }
    return status;
}

// A kernel would draw managed pages to the device.
static cudaError_t compare(const Inputs *inputs, Saved *saved) {
    if (!inputs->scan || !is_kept_on_device(inputs, saved) || saved->is_managed)
        return compare_on_host(inputs, saved);
    return scan_differs(inputs->scan, saved->address, saved->copy, saved->size, inputs->on_device,
                        &saved->has_changed);
}

cudaError_t inputs_find_changes(Inputs *inputs) {
    host_values_restore(inputs->values, true);
    cudaError_t status = cudaSuccess;
    for (guint i = 0; !status && !running_interrupted() && i < inputs->saved_count; i++) {
        Saved *saved = &inputs->saved[i];
        if (!saved->has_changed && find_live(saved->address, saved->serial))
            status = compare(inputs, saved);
    }
    return status;
}

bool inputs_have_changed(const Inputs *inputs, const Allocation *allocation) {
    for (guint i = 0; i < inputs->saved_count; i++)
        if (inputs->saved[i].serial == allocation->serial)
            return inputs->saved[i].has_changed;
    return false;
}

// Putting back

static cudaError_t put_back(const Inputs *inputs, bool is_whole) {
    host_values_restore(inputs->values, is_whole);
    cudaError_t status = cudaSuccess;
    for (guint i = 0; !status && i < inputs->saved_count; i++) {
        const Saved *saved = &inputs->saved[i];
        const Allocation *live =
            is_whole || saved->has_changed ? find_live(saved->address, saved->serial) : NULL;
        if (!live)
            continue;
        status = transfer(inputs, saved, saved->address, saved->copy);
        module_note_write(live, true);
    }
    return status;
}

cudaError_t inputs_reset(const Inputs *inputs) {
    return put_back(inputs, false);
}

void inputs_list_stayed(const Inputs *inputs, GPtrArray *names) {
    host_values_list_stayed(inputs->values, names);
}

cudaError_t inputs_restore(const Inputs *inputs) {
    cudaError_t status = put_back(inputs, true);
    return status ? status : stream_table_finish_stream(NULL);
}

// The device that was current then need not be now, so each copy chooses its own.
static cudaError_t restore_inherited(const Inputs *inputs) {
    host_values_recover(inputs->values);
    cudaError_t status = cudaSuccess;
    for (guint i = 0; !status && i < inputs->saved_count; i++) {
        const Saved *saved = &inputs->saved[i];
        if (find_live(saved->address, saved->serial))
            status = is_kept_on_device(inputs, saved) && !memory_find(inputs->on_device)
                         ? cudaErrorInvalidResourceHandle
                         : copy_now(saved->device, saved->address, saved->copy, saved->size);
    }
    return status;
}

bool inputs_recover(Error *err) {
    static bool has_looked;
    Inputs *inputs = has_looked ? NULL : memory_choices()->inputs;
    has_looked = true;
    if (!arena_holds(inputs))
        return true;
    cudaError_t status = inputs->is_complete ? restore_inherited(inputs) : cudaSuccess;
    inputs_free(inputs);
    return !status || error_set(err, ERROR_LOST_VALUE,
                                "the arrays keep what the timed code wrote, which could not be "
                                "undone: %s",
                                status_text(status));
}
