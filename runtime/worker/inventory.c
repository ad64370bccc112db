#include "runtime/worker/inventory.h"

#include <string.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/view.h"
#include "runtime/base/variables.h"
#include "runtime/device/device.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"
#include "runtime/shared/text.h"

enum { SHOWN_NAMED = 1000, SHOWN_UNNAMED = 100 };

// Device variables and the runtime's scratch memory are not the user's to free.
static bool is_users(const Allocation *allocation) {
    if (allocation->kind == ALLOCATION_MANAGED)
        return !allocation->name[0]; // With one, it is a __managed__ variable.
    return allocation->kind != ALLOCATION_VARIABLE && allocation->kind != ALLOCATION_INTERNAL;
}

static ListedArray describe_array(const Allocation *allocation, Store *store) {
    // Memory from cudaMalloc has the type of the pointer that names it.
    Element element = allocation->layout.type[0]
                          ? (Element){0}
                          : variables_pointing_at(allocation->address).element;
    View view = view_of_allocation(allocation, allocation->address, element);
    const char *name = allocation_name(allocation);
    if (name && allocation->loans && !variables_pointing_at(allocation->address).name)
        name = store_keep(store, g_strdup_printf("(Python's %s)", name));
    ListedArray listed = {name ? name : "",
                          allocation->name,
                          view.element.type,
                          allocation->where,
                          view.rank,
                          {0},
                          allocation->layout.column_major,
                          allocation->size,
                          allocation->kind,
                          allocation->device};
    memcpy(listed.shape, view.extents, sizeof listed.shape);
    return listed;
}

// The set of the addresses that top-level pointers hold.
static GHashTable *list_targets(void) {
    GHashTable *targets = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) variables = variables_list();
    ARRAY_EACH (const Variable, variable, variables)
        if (variable->element.type)
            g_hash_table_add(targets, *(void **)variable->address);
    return targets;
}

// To find the name takes a search of the pointers, which `targets` spares nearly all.
static bool has_name(const Allocation *allocation, GHashTable *targets) {
    return g_hash_table_contains(targets, (void *)(uintptr_t)allocation->address) ||
           (allocation->loans && allocation_name(allocation));
}

bool inventory_arrays(const Ask *ask G_GNUC_UNUSED, Answer *answer, Error *err G_GNUC_UNUSED) {
    g_autoptr(GPtrArray) live = memory_list();
    g_autoptr(GHashTable) targets = list_targets();
    GArray *shown = g_array_new(false, false, sizeof(ListedArray));
    ArrayList *list = &answer->arrays;
    for (unsigned i = 0; i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        if (!is_users(allocation))
            continue;
        bool is_named = has_name(allocation, targets);
        uint64_t named = list->count - list->unnamed;
        if (is_named ? named < SHOWN_NAMED : list->unnamed < SHOWN_UNNAMED) {
            ListedArray listed = describe_array(allocation, &answer->store);
            g_array_insert_val(shown, is_named ? (guint)named : shown->len, listed);
        }
        list->count++;
        list->unnamed += !is_named;
        list->bytes += allocation->size;
    }
    store_keep_list(&answer->store, &list->shown, shown);
    return true;
}

static const Allocation *find_named(const char *name, Error *err) {
    Variable variable = variables_find(name);
    uint64_t address = 0;
    if (variable.element.type)
        memcpy(&address, (const void *)variable.address, sizeof address);
    const Allocation *allocation = address ? memory_find(address) : NULL;
    if (allocation && allocation->address == address && is_users(allocation))
        return allocation;

    const char *reason = !variable.name ? "is not the name of an array"
                         : allocation   ? "does not point at the start of an array"
                         : address && memory_find_freed(address) ? "has been freed already"
                                                                 : "is not a device array";
    error_set(err, ERROR_USAGE, "%%free: %s %s, so nothing was freed; %%arrays lists them", name,
              reason);
    return NULL;
}

static bool choose_for_freeing(const Ask *ask, GHashTable *chosen, Error *err) {
    LIST_EACH (const char *, name, ask->free.names) {
        const Allocation *allocation = find_named(*name, err);
        if (!allocation)
            return false;
        g_hash_table_add(chosen, (void *)(uintptr_t)allocation->address);
    }
    g_autoptr(GPtrArray) live = memory_list();
    g_autoptr(GHashTable) targets = list_targets();
    for (unsigned i = 0; ask->free.unnamed && i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        if (is_users(allocation) && !has_name(allocation, targets))
            g_hash_table_add(chosen, (void *)(uintptr_t)allocation->address);
    }
    return true;
}

bool inventory_free(const Ask *ask, Answer *answer G_GNUC_UNUSED, Error *err) {
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL); // Two names may share an array.
    if (!choose_for_freeing(ask, chosen, err))
        return false;
    GHashTableIter addresses;
    g_hash_table_iter_init(&addresses, chosen);
    for (void *address; g_hash_table_iter_next(&addresses, &address, NULL);)
        if (memory_free((uintptr_t)address, 0, err) != cudaSuccess)
            return false;
    return true;
}

static bool describe_device(const Device *device, int ordinal, ListedDevice *listed, Error *err) {
    DeviceIdentity identity;
    cudaError_t status = device->identify(ordinal, &identity);
    if (status == cudaSuccess)
        status = device->attribute(ordinal, cudaDevAttrMultiProcessorCount, &listed->processors);
    if (!access_check(status, "listing the devices", err))
        return false;
    *listed = (ListedDevice){g_intern_string(identity.name), identity.arch, listed->processors,
                             identity.memory_bytes};
    return true;
}

bool inventory_devices(const Ask *ask G_GNUC_UNUSED, Answer *answer, Error *err) {
    static ListedDevice all[DEVICE_MAX_COUNT]; // They never change, and every compile asks.
    const Device *device = device_get(err);
    if (!device)
        return false;
    for (int ordinal = 0; ordinal < device->count(); ordinal++)
        if (!all[ordinal].name && !describe_device(device, ordinal, &all[ordinal], err))
            return false;
    answer->devices = (DeviceList){{all, (size_t)device->count()},
                                   device->current(),
                                   device->interprets_ptx,
                                   device->driver_version};
    return true;
}

bool inventory_select_device(const Ask *ask, Answer *answer G_GNUC_UNUSED, Error *err) {
    const Device *device = device_get(err);
    if (!device)
        return false;
    int ordinal = ask->select_device, count = device->count();
    if (ordinal < 0 || ordinal >= count)
        return error_set(err, ERROR_USAGE,
                         "there is no device %d: this machine has %d device%s, numbered from 0",
                         ordinal, count, text_plural((uint64_t)count));
    if (!access_check(device->select(ordinal), "choosing a device", err))
        return false;
    memory_choices()->device = ordinal;
    return true;
}
