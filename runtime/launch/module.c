#include "runtime/launch/module.h"
#include "runtime/check/check_clock.h"

#include <string.h>

#include "runtime/base/running.h"
#include "runtime/base/uplink.h"
#include "runtime/check/footprint.h"
#include "runtime/launch/loaded_kernel.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/ptx/function_table.h"
#include "runtime/shared/ptx/symbols.h"

struct Module {
    ModuleCode code;
    GHashTable *variables; // Those of `code`, by name.
    GArray *devices;       // Of OnDevice, by ordinal.
    // Of the cell that opened it last:
    char *origin;
    uint64_t edition; // In which it was up to date.
};

static struct {
    GMutex lock;
    GHashTable *modules;  // From module_key.
    GHashTable *shadows;  // From a shadow's address to its variable's.
    GHashTable *definers; // From a variable's name to the newest module that has it.
} opened;

GMutexLocker *module_lock(void) {
    GMutexLocker *locker = g_mutex_locker_new(&opened.lock);
    if (!opened.modules) {
        opened.modules = g_hash_table_new(g_str_hash, g_str_equal);
        opened.shadows = g_hash_table_new(NULL, NULL);
        opened.definers = g_hash_table_new(g_str_hash, g_str_equal);
    }
    return locker;
}

// Opening

// The compiler names its files for their contents.
static char *module_key(const ModuleSpec *spec) {
    GString *key = g_string_new(spec->cubin);
    LIST_EACH (ModuleVariable, variable, spec->variables)
        g_string_append_printf(key, "\n%s %s", variable->symbol, variable->name);
    return g_string_free(key, false);
}

static Module *module_new(const ModuleSpec *spec, Error *err) {
    char *ptx;
    if (!g_file_get_contents(spec->ptx, &ptx, NULL, NULL)) {
        error_set(err, ERROR_USAGE,
                  "the compiled device code cannot be read from the cache; run the cell again");
        return NULL;
    }
    Module *module = g_new(Module, 1);
    *module = (Module){{.ptx = ptx,
                        .cubin_path = g_strdup(spec->cubin),
                        .arch = spec->arch,
                        .is_relocatable = spec->is_relocatable,
                        .kernels = json_deep_copy(spec->kernels),
                        .variables = g_new(DeviceVariable, spec->variables.count)},
                       .variables = g_hash_table_new(g_str_hash, g_str_equal),
                       .devices = g_array_new(false, true, sizeof(OnDevice))};
    g_autoptr(GHashTable) sizes = spec->variables.count ? ptx_variable_sizes(ptx) : NULL;
    LIST_EACH (ModuleVariable, variable, spec->variables) {
        size_t bytes = GPOINTER_TO_SIZE(g_hash_table_lookup(sizes, variable->symbol));
        if (!bytes) // The compiler dropped it.
            continue;
        DeviceVariable *kept = &module->code.variables[module->code.variable_count++];
        *kept = (DeviceVariable){g_strdup(variable->name), g_strdup(variable->symbol),
                                 variable->space, bytes, 0};
        if (!g_hash_table_contains(module->variables, kept->name))
            g_hash_table_insert(module->variables, kept->name, kept);
    }
    return module;
}

// The number of variables if it has none of this name.
static size_t variable_index(const Module *module, const char *name) {
    const DeviceVariable *variable = g_hash_table_lookup(module->variables, name);
    return variable ? (size_t)(variable - module->code.variables) : module->code.variable_count;
}

static OnDevice *on_current_device(const Module *module) {
    guint ordinal = (guint)device_if_open()->current();
    if (ordinal >= module->devices->len)
        g_array_set_size(module->devices, ordinal + 1);
    return &g_array_index(module->devices, OnDevice, ordinal);
}

OnDevice *module_load(Module *module, Error *err) {
    OnDevice *here = on_current_device(module);
    if (here->instance && instance_is_current(here->instance))
        return instance_give_values(here->instance, err) ? here : NULL;
    Chore chore = check_clock_begin_chore();
    Instance *instance = instance_load(&module->code, err);
    check_clock_end_chore(chore);
    if (!instance)
        return NULL;
    instance_unref(here->instance);
    g_clear_pointer(&here->kernels, g_hash_table_unref);
    *here = (OnDevice){instance, g_hash_table_new(NULL, NULL)};
    return here;
}

static bool open_variables(Module *module, const ModuleSpec *spec, Error *err) {
    if (!device_get(err))
        return false;
    LIST_EACH (ModuleVariable, described, spec->variables) {
        size_t index = variable_index(module, described->name);
        if (index == module->code.variable_count)
            continue;
        DeviceVariable *variable = &module->code.variables[index];
        g_hash_table_replace(opened.definers, variable->name, module);
        variable->version = described->version;
        if (described->is_fresh || (variable->version && storage_is_outdated(variable)))
            storage_renew(variable);
    }
    return module_load(module, err) != NULL;
}

Module *module_open(const ModuleSpec *spec, CodeOrigin origin, Error *err) {
    g_autoptr(GMutexLocker) locker = module_lock();
    g_autofree char *key = module_key(spec);
    Module *module = g_hash_table_lookup(opened.modules, key);
    if (!module) {
        if (!(module = module_new(spec, err)))
            return NULL;
        g_hash_table_insert(opened.modules, g_steal_pointer(&key), module);
    }
    loaded_kernel_set_places(module, spec->places);
    g_free(module->origin);
    module->origin = g_strdup(origin.key);
    module->edition = origin.edition;
    if (module->code.variable_count && !open_variables(module, spec, err))
        return NULL;
    return module;
}

const ModuleCode *module_code(const Module *module) {
    return &module->code;
}

bool module_driver_may_assert(const Module *module) {
    const Device *device = device_if_open();
    return !(device && device->interprets_ptx) && strstr(module->code.ptx, "__assertfail");
}

// Edits

bool module_check_code(const Module *module, const char *symbols, const char *subject,
                       const char *remedy, Error *err) {
    if (module->edition == this_cell.edition)
        return true;
    bool is_newest = uplink_ask(
        &(Ask){ASK_NEWEST_CODE, .newest_code = {module->origin, symbols, false}}, NULL, err);
    g_autofree char *age = err->kind == ERROR_LOST_VALUE ? g_strdup(err->message) : NULL;
    return age ? error_set(err, ERROR_LOST_VALUE, "%s %s; %s", subject, age, remedy) : is_newest;
}

// The symbols of all the functions in its table, if one of them is at `address`; else NULL.
static char *list_functions_beside(const Instance *instance, uint64_t address,
                                   cudaStream_t stream) {
    const Device *device = device_if_open();
    uint64_t table;
    size_t bytes;
    if (!instance_ptx(instance) || !ptx_find_variable(instance_ptx(instance), PTX_FUNCTION_TABLE) ||
        device->module_global(instance_module(instance), PTX_FUNCTION_TABLE, &table, &bytes))
        return NULL;
    g_autofree uint64_t *addresses = g_malloc0(bytes);
    if (device_copy_now(addresses, (void *)table, bytes, stream))
        return NULL;
    g_autoptr(GPtrArray) functions = ptx_list_pointed_at(instance_ptx(instance));
    GString *symbols = g_string_new(NULL);
    bool is_among = false;
    for (guint i = 0; i < functions->len; i++) {
        is_among |= addresses[i] == address;
        g_string_append_printf(symbols, "%s ", ((const PtxFunction *)functions->pdata[i])->name);
    }
    return g_string_free(symbols, !is_among);
}

static const Module *find_callee(uint64_t address, cudaStream_t stream, char **symbols) {
    g_autoptr(GMutexLocker) locker = module_lock();
    GHashTableIter each;
    g_hash_table_iter_init(&each, opened.modules);
    for (void *module; g_hash_table_iter_next(&each, NULL, &module);) {
        const Instance *instance = on_current_device(module)->instance;
        if (instance && (*symbols = list_functions_beside(instance, address, stream)))
            return module;
    }
    return NULL;
}

bool module_check_callee(const char *kernel, uint64_t address, cudaStream_t stream, Error *err) {
    g_autofree char *symbols = NULL;
    g_autofree char *subject = g_strdup_printf("%s calls through a pointer to device code", kernel);
    const Module *module = find_callee(address, stream, &symbols);
    return !module || module_check_code(module, symbols, subject,
                                        "make that pointer, or its object, again", err);
}

// Variables

uint64_t module_variable_address(const Module *module, const char *name) {
    g_autoptr(GMutexLocker) locker = module_lock();
    size_t index = variable_index(module, name);
    if (index == module->code.variable_count)
        return 0;
    const Instance *instance = on_current_device(module)->instance;
    return instance ? instance_storage(instance, index)->address : 0;
}

uint64_t module_register_shadow(Module *module, const char *symbol, const void *shadow) {
    for (size_t i = 0; i < module->code.variable_count; i++) {
        if (strcmp(module->code.variables[i].symbol, symbol) != 0)
            continue;
        uint64_t address = module_variable_address(module, module->code.variables[i].name);
        g_autoptr(GMutexLocker) locker = module_lock();
        g_hash_table_insert(opened.shadows, (void *)shadow, (void *)address);
        return address;
    }
    return 0;
}

void module_forget_variable(const char *name) {
    g_autoptr(GMutexLocker) locker = module_lock();
    g_hash_table_remove(opened.definers, name);
    storage_release(name);
}

cudaError_t module_find_variable(const void *symbol, const Allocation **storage, Error *err) {
    g_autoptr(GMutexLocker) locker = module_lock();
    if (g_hash_table_contains(opened.shadows, symbol))
        symbol = g_hash_table_lookup(opened.shadows, symbol);
    const Allocation *named = memory_find((uint64_t)symbol);
    if (!storage_of(named) || named->address != (uint64_t)symbol) {
        error_set(err, ERROR_CUDA,
                  "the symbol is not a __device__ or __constant__ variable; pass the variable "
                  "itself, with no & and no quotes");
        return cudaErrorInvalidSymbol;
    }
    *storage = named;
    if (named->device == device_if_open()->current())
        return cudaSuccess;
    Module *module = g_hash_table_lookup(opened.definers, named->name);
    OnDevice *here = module ? module_load(module, err) : NULL;
    if (!here)
        return cudaErrorInvalidSymbol;
    *storage =
        memory_find(instance_storage(here->instance, variable_index(module, named->name))->address);
    return cudaSuccess;
}

void module_note_write(const Allocation *allocation, bool finished) {
    if (allocation)
        footprint_note_write(allocation);
    if (!allocation || allocation->kind != ALLOCATION_VARIABLE)
        return;
    g_autoptr(GMutexLocker) locker = module_lock();
    Storage *storage = storage_of(allocation);
    storage->version++;
    storage->unsettled |= !finished;
}
