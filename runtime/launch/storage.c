#include "runtime/launch/storage.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/device/device.h"
#include "runtime/memory/memory.h"

static GHashTable *storages; // From an allocation's serial.

Storage *storage_of(const Allocation *allocation) {
    if (!allocation || !allocation_is_variable(allocation))
        return NULL;
    if (!storages)
        storages = g_hash_table_new(NULL, NULL);
    void *key = GSIZE_TO_POINTER(allocation->serial);
    Storage *storage = g_hash_table_lookup(storages, key);
    if (!storage) {
        storage = g_new(Storage, 1);
        *storage = (Storage){.address = allocation->address, .version = 1};
        g_hash_table_insert(storages, key, storage);
    }
    return storage;
}

// An allocation has room for a short name only.
static char *ledger_name(const char *name) {
    if (strlen(name) < sizeof((Allocation *)NULL)->name)
        return g_strdup(name);
    return g_strdup_printf("%.200s...%x", name, g_str_hash(name));
}

typedef struct {
    uint64_t address, serial;
} Home;

// From a name in the ledger to its Homes, oldest first. Some may have been freed.
static GHashTable *homes;

static GArray *homes_of(const char *name) {
    if (!g_hash_table_contains(homes, name))
        g_hash_table_insert(homes, g_strdup(name), g_array_new(false, false, sizeof(Home)));
    return g_hash_table_lookup(homes, name);
}

static void note_home(const Allocation *allocation) {
    Home home = {allocation->address, allocation->serial};
    g_array_append_val(homes_of(allocation->name), home);
}

static void find_inherited_homes(void) {
    homes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) all = memory_list();
    for (guint i = 0; i < all->len; i++)
        if (allocation_is_variable(all->pdata[i]))
            note_home(all->pdata[i]);
}

static GPtrArray *allocations_named(const char *name) {
    if (!homes)
        find_inherited_homes();
    g_autofree char *wanted = ledger_name(name);
    GArray *known = homes_of(wanted);
    GPtrArray *named = g_ptr_array_new();
    while (named->len < known->len) {
        Home home = g_array_index(known, Home, named->len);
        const Allocation *allocation = memory_find(home.address);
        if (allocation && allocation->serial == home.serial)
            g_ptr_array_add(named, (void *)allocation);
        else
            g_array_remove_index(known, named->len);
    }
    return named;
}

static bool serves_current_device(const Allocation *allocation, const DeviceVariable *variable) {
    return variable->space == SPACE_MANAGED || allocation->device == device_if_open()->current();
}

static bool fits(const Allocation *allocation, const DeviceVariable *variable) {
    return serves_current_device(allocation, variable) && allocation->size == variable->bytes &&
           (allocation->kind == ALLOCATION_MANAGED) == (variable->space == SPACE_MANAGED);
}

static void release(const Allocation *allocation) {
    storage_of(allocation)->released = true;
    memory_free_quietly(allocation->address);
}

// Managed memory dies with the worker. An empty allocation of the same name does not, and tells the
// next worker that there was a value.
static Storage *create(const DeviceVariable *variable, Error *err) {
    g_autofree char *name = ledger_name(variable->name);
    bool managed = variable->space == SPACE_MANAGED;
    MemoryRequest request = {.kind = managed ? ALLOCATION_MANAGED : ALLOCATION_VARIABLE,
                             .size = variable->bytes,
                             .name = name};
    MemoryRequest witness = {.kind = ALLOCATION_VARIABLE, .name = name};
    uint64_t address, witness_address;
    if (memory_allocate(&request, &address, err) != cudaSuccess)
        return NULL;
    if (managed && memory_allocate(&witness, &witness_address, err) != cudaSuccess) {
        release(memory_find(address));
        return NULL;
    }
    note_home(memory_find(address));
    if (managed) {
        note_home(memory_find(witness_address));
        memory_set_version(memory_find(witness_address), variable->version);
    }
    memory_set_version(memory_find(address), variable->version);
    Storage *storage = storage_of(memory_find(address));
    storage->needs_value = true;
    return storage;
}

static void report_lost(const DeviceVariable *variable, const Allocation *old, Error *err) {
    if (old->size == 0)
        error_set(err, ERROR_LOST_VALUE,
                  "%s was in managed memory, which was lost when the worker was replaced",
                  variable->name);
    else
        error_set(err, ERROR_LOST_VALUE,
                  "the type of %s has changed: its value has %" PRIu64
                  " bytes, and it now needs %zu",
                  variable->name, old->size, variable->bytes);
    error_add_line(err, "  Run its declaration again.");
}

Storage *storage_get(const DeviceVariable *variable, Error *err) {
    g_autoptr(GPtrArray) named = allocations_named(variable->name);
    const Allocation *misfit = NULL;
    for (guint i = 0; i < named->len; i++) {
        if (fits(named->pdata[i], variable))
            return storage_of(named->pdata[i]);
        if (!misfit && serves_current_device(named->pdata[i], variable))
            misfit = named->pdata[i];
    }
    if (!misfit)
        return create(variable, err);
    report_lost(variable, misfit, err);
    return NULL;
}

void storage_renew(const DeviceVariable *variable) {
    g_autoptr(GPtrArray) named = allocations_named(variable->name);
    bool kept = false;
    for (guint i = 0; i < named->len; i++) {
        const Allocation *allocation = named->pdata[i];
        bool witness = kept && variable->space == SPACE_MANAGED; // It is the younger of the two.
        memory_set_version(allocation, variable->version);
        if (fits(allocation, variable))
            kept = storage_of(allocation)->needs_value = true;
        else if (!witness)
            release(allocation);
    }
}

bool storage_is_outdated(const DeviceVariable *variable) {
    g_autoptr(GPtrArray) named = allocations_named(variable->name);
    return named->len > 0 && ((const Allocation *)named->pdata[0])->version != variable->version;
}

void storage_release(const char *name) {
    g_autoptr(GPtrArray) named = allocations_named(name);
    for (guint i = 0; i < named->len; i++)
        release(named->pdata[i]);
}
