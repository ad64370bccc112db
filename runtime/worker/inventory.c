#include "runtime/worker/inventory.h"

#include <string.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/view.h"
#include "runtime/base/variables.h"
#include "runtime/device/device.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

// Device variables and the runtime's scratch memory are not the user's to free.
static bool is_users(const Allocation *allocation) {
    if (allocation->kind == ALLOCATION_MANAGED)
        return !allocation->name[0]; // With one, it is a __managed__ variable.
    return allocation->kind != ALLOCATION_VARIABLE && allocation->kind != ALLOCATION_INTERNAL;
}

// Memory from cudaMalloc has the type of the pointer that names it.
static Element element_of(const Allocation *allocation) {
    const json_t *element = json_object_get(variables_pointing_at(allocation->address), "element");
    if (allocation->layout.type[0] || !element)
        return (Element){0};
    return (Element){json_get_string(element, "type"), (uint64_t)json_get_int(element, "size"),
                     (IcudaScalar)json_get_int(element, "scalar"),
                     (int)json_get_int(element, "lanes"), NULL};
}

static json_t *describe_array(const Allocation *allocation) {
    View view = view_of_allocation(allocation, allocation->address, element_of(allocation));
    const char *memory = allocation->kind == ALLOCATION_PINNED    ? "pinned"
                         : allocation->kind == ALLOCATION_MANAGED ? "managed"
                                                                  : "device";
    return json_pack("{s:o, s:o, s:o, s:o, s:b, s:I, s:s, s:i, s:o}", "name",
                     json_text(allocation_name(allocation)), "declared_as",
                     json_text(allocation->name), "type", json_text(view.element.type), "shape",
                     view_shape(&view), "column_major", allocation->layout.column_major, "bytes",
                     (json_int_t)allocation->size, "memory", memory, "device", allocation->device,
                     "where", json_text(allocation->where));
}

json_t *inventory_arrays(const json_t *request G_GNUC_UNUSED, Error *err G_GNUC_UNUSED) {
    g_autoptr(GPtrArray) live = memory_list();
    json_t *arrays = json_array();
    for (unsigned i = 0; i < live->len; i++)
        if (is_users(live->pdata[i]))
            json_array_append_new(arrays, describe_array(live->pdata[i]));
    return json_pack("{s:o}", "arrays", arrays);
}

static const Allocation *find_named(const char *name, Error *err) {
    const json_t *variable = variables_find(name);
    uint64_t address = 0;
    if (json_object_get(variable, "element"))
        memcpy(&address, (const void *)(uintptr_t)json_get_int(variable, "address"),
               sizeof address);
    const Allocation *allocation = address ? memory_find(address) : NULL;
    if (allocation && allocation->address == address && is_users(allocation))
        return allocation;

    const char *reason = !variable    ? "is not the name of an array"
                         : allocation ? "does not point at the start of an array"
                         : address && memory_find_freed(address) ? "has been freed already"
                                                                 : "is not a device array";
    error_set(err, ERROR_USAGE, "%%free: %s %s, so nothing was freed; %%arrays lists them", name,
              reason);
    return NULL;
}

static bool choose_for_freeing(const json_t *request, GHashTable *chosen, Error *err) {
    size_t index;
    const json_t *name;
    json_array_foreach (json_object_get(request, "names"), index, name) {
        const Allocation *allocation = find_named(json_string_value(name), err);
        if (!allocation)
            return false;
        g_hash_table_add(chosen, (void *)(uintptr_t)allocation->address);
    }
    g_autoptr(GPtrArray) live = memory_list();
    for (unsigned i = 0; json_get_bool(request, "unnamed") && i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        if (is_users(allocation) && !allocation_name(allocation))
            g_hash_table_add(chosen, (void *)(uintptr_t)allocation->address);
    }
    return true;
}

json_t *inventory_free(const json_t *request, Error *err) {
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL); // Two names may share an array.
    if (!choose_for_freeing(request, chosen, err))
        return NULL;
    GHashTableIter addresses;
    g_hash_table_iter_init(&addresses, chosen);
    for (void *address; g_hash_table_iter_next(&addresses, &address, NULL);)
        if (memory_free((uintptr_t)address, 0, err) != cudaSuccess)
            return NULL;
    return json_object();
}

static json_t *describe_devices(const Device *device, Error *err) {
    json_t *devices = json_array();
    for (int ordinal = 0; ordinal < device->count(); ordinal++) {
        DeviceIdentity identity;
        int processors = 0;
        cudaError_t status = device->identify(ordinal, &identity);
        if (status == cudaSuccess)
            status = device->attribute(ordinal, cudaDevAttrMultiProcessorCount, &processors);
        if (!access_check(status, "listing the devices", err)) {
            json_decref(devices);
            return NULL;
        }
        json_array_append_new(devices,
                              json_pack("{s:o, s:i, s:i, s:I}", "name", json_text(identity.name),
                                        "arch", identity.arch, "processors", processors,
                                        "memory_bytes", (json_int_t)identity.memory_bytes));
    }
    return devices;
}

json_t *inventory_devices(const json_t *request G_GNUC_UNUSED, Error *err) {
    static json_t *devices; // They never change, and every compile asks.
    const Device *device = device_get(err);
    if (!device || (!devices && !(devices = describe_devices(device, err))))
        return NULL;
    int current = device->current();
    return json_pack("{s:i, s:b, s:I, s:O}", "current", current, "interprets_ptx",
                     device->interprets_ptx, "arch",
                     (json_int_t)json_get_int(json_array_get(devices, (size_t)current), "arch"),
                     "devices", devices);
}

json_t *inventory_select_device(const json_t *request, Error *err) {
    const Device *device = device_get(err);
    if (!device)
        return NULL;
    int64_t ordinal = json_get_int(request, "device");
    int count = device->count();
    if (ordinal < 0 || ordinal >= count) {
        error_set(err, ERROR_USAGE,
                  "there is no device %lld: this machine has %d device%s, numbered from 0",
                  (long long)ordinal, count, text_plural((uint64_t)count));
        return NULL;
    }
    if (!access_check(device->select((int)ordinal), "choosing a device", err))
        return NULL;
    memory_choices()->device = (int)ordinal;
    return json_object();
}
