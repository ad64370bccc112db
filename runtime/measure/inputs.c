#include "runtime/measure/inputs.h"

#include <string.h>
#include <unistd.h>

#include "runtime/api/status.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/base/variables.h"
#include "runtime/check/activity.h"
#include "runtime/launch/registry.h"
#include "runtime/measure/scan.h"
#include "runtime/memory/memory.h"

enum { ALIGNMENT_BYTES = 256, CHUNK_BYTES = 1 << 20 };

typedef struct {
    uint64_t address, size, serial;
    int device;
    bool is_local; // The current device's own memory, or managed.
    bool is_managed;
    uint64_t copy;
    bool has_changed;
} Saved;

typedef struct {
    uint64_t *variable;
    uint64_t value, serial;
} Pointer;

struct Inputs {
    DeviceKernel *scan;
    GArray *saved, *pointers;
    uint64_t on_device; // It starts with the scan's word. 0 if there was no room.
    char *on_host;
};

static uint64_t padded(uint64_t bytes) {
    return (bytes + ALIGNMENT_BYTES - 1) / ALIGNMENT_BYTES * ALIGNMENT_BYTES;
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
        status = activity_finish_stream(NULL);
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
        bool is_shared =
            allocation->kind == ALLOCATION_MANAGED || allocation->kind == ALLOCATION_PINNED;
        Saved saved = {.address = allocation->address,
                       .size = allocation->size,
                       .serial = allocation->serial,
                       .device = is_shared ? current : allocation->device,
                       .is_managed = allocation->kind == ALLOCATION_MANAGED};
        saved.is_local = saved.device == current && allocation->kind != ALLOCATION_PINNED;
        if (allocation->kind != ALLOCATION_INTERNAL && saved.size)
            g_array_append_val(list, saved);
    }
    return list;
}

// Code that swaps two arrays changes what their names hold.
static GArray *list_pointers(void) {
    GArray *list = g_array_new(false, false, sizeof(Pointer));
    const char *name;
    const json_t *record;
    json_object_foreach (variables_all(), name, record) {
        uint64_t *variable = (uint64_t *)(uintptr_t)json_get_int(record, "address");
        bool is_pointer = json_object_get(record, "element") != NULL;
        const Allocation *allocation = is_pointer ? memory_find(*variable) : NULL;
        if (allocation)
            g_array_append_vals(list, &(Pointer){variable, *variable, allocation->serial}, 1);
    }
    return list;
}

static uint64_t count_bytes(const Inputs *inputs, bool are_local) {
    uint64_t bytes = 0;
    for (guint i = 0; i < inputs->saved->len; i++) {
        const Saved *saved = &g_array_index(inputs->saved, Saved, i);
        bytes += saved->is_local == are_local ? padded(saved->size) : 0;
    }
    return bytes;
}

// malloc promises memory that the machine does not have.
static char *allocate_on_host(uint64_t bytes) {
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    return bytes <= installed / 4 ? g_try_malloc(bytes) : NULL;
}

static bool find_room(Inputs *inputs, Error *err) {
    uint64_t local = count_bytes(inputs, true), other = count_bytes(inputs, false);
    inputs->on_device = local ? scan_allocate(ALIGNMENT_BYTES + local) : 0;
    uint64_t left = other + (inputs->on_device ? 0 : local);
    if (left == 0 || (inputs->on_host = allocate_on_host(left)))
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
    for (guint i = 0; !status && i < inputs->saved->len; i++) {
        Saved *saved = &g_array_index(inputs->saved, Saved, i);
        uint64_t *next = is_kept_on_device(inputs, saved) ? &on_device : &on_host;
        saved->copy = *next;
        *next += padded(saved->size);
        status = transfer(inputs, saved, saved->copy, saved->address);
    }
    if (!status)
        status = activity_finish_stream(NULL);
    return !status || error_set(err, status_kind(status), "the arrays could not be saved: %s",
                                status_text(status));
}

Inputs *inputs_save(DeviceKernel *scan, Error *err) {
    Inputs *inputs = g_new(Inputs, 1);
    *inputs = (Inputs){.scan = scan, .saved = list_allocations(), .pointers = list_pointers()};
    if (!find_room(inputs, err) || !copy_out(inputs, err))
        g_clear_pointer(&inputs, inputs_free);
    return inputs;
}

void inputs_free(Inputs *inputs) {
    if (!inputs)
        return;
    scan_release(inputs->on_device);
    g_free(inputs->on_host);
    g_array_unref(inputs->saved);
    g_array_unref(inputs->pointers);
    g_free(inputs);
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
    cudaError_t status = cudaSuccess;
    for (guint i = 0; !status && !running_interrupted() && i < inputs->saved->len; i++) {
        Saved *saved = &g_array_index(inputs->saved, Saved, i);
        if (!saved->has_changed && find_live(saved->address, saved->serial))
            status = compare(inputs, saved);
    }
    return status;
}

// Putting back

cudaError_t inputs_reset(const Inputs *inputs) {
    for (guint i = 0; i < inputs->pointers->len; i++) {
        const Pointer *pointer = &g_array_index(inputs->pointers, Pointer, i);
        if (*pointer->variable != pointer->value && find_live(pointer->value, pointer->serial))
            *pointer->variable = pointer->value;
    }
    cudaError_t status = cudaSuccess;
    for (guint i = 0; !status && i < inputs->saved->len; i++) {
        const Saved *saved = &g_array_index(inputs->saved, Saved, i);
        const Allocation *live =
            saved->has_changed ? find_live(saved->address, saved->serial) : NULL;
        if (!live)
            continue;
        status = transfer(inputs, saved, saved->address, saved->copy);
        registry_note_write(live, true);
    }
    return status;
}

cudaError_t inputs_restore(Inputs *inputs) {
    for (guint i = 0; i < inputs->saved->len; i++)
        g_array_index(inputs->saved, Saved, i).has_changed = true;
    cudaError_t status = inputs_reset(inputs);
    return status ? status : activity_finish_stream(NULL);
}
