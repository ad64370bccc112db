// Implements both module.h, through which the worker fills these tables, and registry.h, through
// which the runtime API reads them.
#include "runtime/launch/module.h"

#include <string.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"
#include "runtime/instrument/own_line.h"
#include "runtime/launch/instance.h"
#include "runtime/launch/registry.h"
#include "runtime/memory/memory.h"
#include "runtime/ptx/symbols.h"

typedef struct {
    Instance *instance;
    GHashTable *kernels; // From an interned symbol to its LoadedKernel.
} OnDevice;

struct Module {
    ModuleCode code;
    GArray *devices; // Of OnDevice, by ordinal.
    json_t *places;  // Of the cell that opened it last.
};

typedef struct {
    Module *module;
    const char *symbol; // Interned.
} Registration;

static GMutex lock;
static GHashTable *modules;       // From module_key.
static GHashTable *registrations; // From a handle.
static GHashTable *shadows;       // From a shadow's address to its variable's.
static GHashTable *definers;      // From a variable's name to the newest module that has it.
static GPtrArray *loaded_kernels; // All there have been: a launch under way may hold any.
// Also held to change that array or any places, since a fault may be described under `lock`.
static GMutex places_lock;

// A kernel whose module has no variables needs no preparing, so a thread that has found it once
// takes no lock for it, until a handle is registered or an attribute set.
typedef struct {
    const void *handle;
    LoadedKernel *kernel;
    uint64_t edition;
} Shortcut;

enum { SHORTCUT_COUNT = 8 };
static _Atomic uint64_t edition = 1;
static _Thread_local Shortcut shortcuts[SHORTCUT_COUNT];
static _Thread_local size_t shortcuts_made;

static GMutexLocker *lock_tables(void) {
    GMutexLocker *locker = g_mutex_locker_new(&lock);
    if (!modules) {
        modules = g_hash_table_new(g_str_hash, g_str_equal);
        registrations = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        shadows = g_hash_table_new(NULL, NULL);
        definers = g_hash_table_new(g_str_hash, g_str_equal);
        loaded_kernels = g_ptr_array_new();
    }
    return locker;
}

// Opening

// The compiler names its files for their contents.
static char *module_key(const json_t *description) {
    GString *key = g_string_new(json_get_string(description, "cubin"));
    size_t i;
    const json_t *variable;
    json_array_foreach (json_object_get(description, "variables"), i, variable)
        g_string_append_printf(key, "\n%s %s", json_get_string(variable, "symbol"),
                               json_get_string(variable, "name"));
    return g_string_free(key, false);
}

static Space space_named(const char *name) {
    if (strcmp(name, "constant") == 0)
        return SPACE_CONSTANT;
    return strcmp(name, "managed") == 0 ? SPACE_MANAGED : SPACE_GLOBAL;
}

// Leaves out those that the compiler dropped.
static void read_variables(ModuleCode *code, const json_t *variables) {
    code->variables = g_new(DeviceVariable, json_array_size(variables));
    size_t i;
    const json_t *variable;
    json_array_foreach (variables, i, variable) {
        const char *symbol = json_get_string(variable, "symbol");
        size_t bytes = ptx_variable_bytes(code->ptx, symbol);
        if (bytes)
            code->variables[code->variable_count++] =
                (DeviceVariable){g_strdup(json_get_string(variable, "name")), g_strdup(symbol),
                                 space_named(json_get_string(variable, "space")), bytes, 0};
    }
}

static Module *module_new(const json_t *description, Error *err) {
    char *ptx;
    if (!g_file_get_contents(json_get_string(description, "ptx"), &ptx, NULL, NULL)) {
        error_set(err, ERROR_USAGE,
                  "the compiled device code cannot be read from the cache; run the cell again");
        return NULL;
    }
    Module *module = g_new(Module, 1);
    *module = (Module){{.ptx = ptx,
                        .cubin_path = g_strdup(json_get_string(description, "cubin")),
                        .arch = (int)json_get_int(description, "arch"),
                        .is_relocatable = json_get_bool(description, "is_relocatable"),
                        .kernels = json_deep_copy(json_object_get(description, "kernels"))},
                       g_array_new(false, true, sizeof(OnDevice)),
                       NULL};
    read_variables(&module->code, json_object_get(description, "variables"));
    return module;
}

// The number of variables if it has none of this name.
static size_t variable_index(const Module *module, const char *name) {
    size_t i = 0;
    while (i < module->code.variable_count && strcmp(module->code.variables[i].name, name) != 0)
        i++;
    return i;
}

static OnDevice *on_current_device(const Module *module) {
    guint ordinal = (guint)device_if_open()->current();
    if (ordinal >= module->devices->len)
        g_array_set_size(module->devices, ordinal + 1);
    return &g_array_index(module->devices, OnDevice, ordinal);
}

static OnDevice *load(Module *module, Error *err) {
    OnDevice *here = on_current_device(module);
    if (here->instance && instance_is_current(here->instance))
        return instance_give_values(here->instance, err) ? here : NULL;
    Instance *instance = instance_load(&module->code, err);
    if (!instance)
        return NULL;
    instance_free(here->instance);
    g_clear_pointer(&here->kernels, g_hash_table_unref);
    *here = (OnDevice){instance, g_hash_table_new(NULL, NULL)};
    return here;
}

static bool open_variables(Module *module, const json_t *variables, Error *err) {
    if (!device_get(err))
        return false;
    size_t i;
    const json_t *described;
    json_array_foreach (variables, i, described) {
        size_t index = variable_index(module, json_get_string(described, "name"));
        if (index == module->code.variable_count)
            continue;
        DeviceVariable *variable = &module->code.variables[index];
        g_hash_table_replace(definers, variable->name, module);
        variable->version = (uint32_t)json_get_int(described, "version");
        if (json_get_bool(described, "fresh") ||
            (variable->version && storage_is_outdated(variable)))
            storage_renew(variable);
    }
    return load(module, err) != NULL;
}

Module *module_open(const json_t *description, Error *err) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    g_autofree char *key = module_key(description);
    Module *module = g_hash_table_lookup(modules, key);
    if (!module) {
        if (!(module = module_new(description, err)))
            return NULL;
        g_hash_table_insert(modules, g_steal_pointer(&key), module);
    }
    g_mutex_lock(&places_lock);
    json_decref(module->places);
    module->places = json_incref(json_object_get(description, "places"));
    g_mutex_unlock(&places_lock);
    if (module->code.variable_count &&
        !open_variables(module, json_object_get(description, "variables"), err))
        return NULL;
    return module;
}

// Kernels

void module_register_kernel(Module *module, const char *symbol, const void *handle) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    edition++;
    Registration registration = {module, g_intern_string(symbol)};
    g_hash_table_insert(registrations, (void *)handle,
                        g_memdup2(&registration, sizeof registration));
}

static cudaError_t report_missing(const char *symbol, Error *err) {
    g_autofree char *name = text_kernel_name(symbol);
    error_set(err, ERROR_LAUNCH, "%s cannot start: no device code was compiled for it", name);
    return cudaErrorInvalidDeviceFunction;
}

static cudaError_t find_kernel(const void *handle, Instance **instance, LoadedKernel **kernel,
                               Error *err) {
    const Registration *registration = g_hash_table_lookup(registrations, handle);
    if (!registration) {
        error_set(err, ERROR_CUDA, "the function is not a kernel");
        return cudaErrorInvalidDeviceFunction;
    }
    const char *symbol = registration->symbol;
    if (!registration->module)
        return report_missing(symbol, err);
    OnDevice *here = load(registration->module, err);
    if (!here)
        return cudaErrorInvalidKernelImage;
    *instance = here->instance;
    if (!(*kernel = g_hash_table_lookup(here->kernels, symbol))) {
        cudaError_t status = loaded_kernel_new(instance_module(*instance), symbol, kernel);
        if (status)
            return status == cudaErrorSymbolNotFound ? report_missing(symbol, err) : status;
        (*kernel)->module = registration->module;
        (*kernel)->ptx = instance_ptx(*instance);
        (*kernel)->variables = instance_writable_variables(*instance);
        g_hash_table_insert(here->kernels, (void *)symbol, *kernel);
        g_mutex_lock(&places_lock);
        g_ptr_array_add(loaded_kernels, *kernel);
        g_mutex_unlock(&places_lock);
    }
    return loaded_kernel_update(*kernel);
}

cudaError_t registry_kernel(const void *handle, LoadedKernel **kernel, Error *err) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    Instance *instance;
    return find_kernel(handle, &instance, kernel, err);
}

static LoadedKernel *find_shortcut(const void *handle) {
    for (const Shortcut *shortcut = shortcuts; shortcut < shortcuts + SHORTCUT_COUNT; shortcut++)
        if (shortcut->handle == handle && shortcut->edition == edition &&
            shortcut->kernel->device == device_if_open()->current())
            return shortcut->kernel;
    return NULL;
}

cudaError_t registry_prepare(const void *handle, cudaStream_t stream, bool capturing,
                             LoadedKernel **kernel, Error *err) {
    if ((*kernel = find_shortcut(handle)))
        return cudaSuccess;
    g_autoptr(GMutexLocker) locker = lock_tables();
    Instance *instance = NULL;
    cudaError_t status = find_kernel(handle, &instance, kernel, err);
    if (status)
        return status;
    if ((*kernel)->module->code.variable_count == 0)
        shortcuts[shortcuts_made++ % SHORTCUT_COUNT] = (Shortcut){handle, *kernel, edition};
    return instance_refresh_constants(instance, stream, capturing);
}

cudaError_t registry_set_attribute(const void *handle, enum cudaFuncAttribute attribute, int value,
                                   Error *err) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    Instance *instance;
    LoadedKernel *kernel = NULL;
    edition++;
    cudaError_t status = find_kernel(handle, &instance, &kernel, err);
    return status ? status : loaded_kernel_set(kernel, attribute, value);
}

char *registry_describe_location(const DeviceKernel *kernel, const PtxLocation *location) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&places_lock);
    const json_t *places = NULL;
    for (guint i = 0; loaded_kernels && i < loaded_kernels->len; i++) {
        const LoadedKernel *loaded = loaded_kernels->pdata[i];
        if (loaded->kernel == kernel)
            places = loaded->module->places;
    }
    return own_line_describe(places, location);
}

TwinSource registry_twin_source(const LoadedKernel *kernel) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&places_lock);
    return (TwinSource){.ptx = kernel->ptx,
                        .arch = instance_arch(&kernel->module->code, kernel->device),
                        .symbol = kernel->symbol,
                        .module = kernel->device_module,
                        .kernel = kernel->kernel,
                        .places = json_incref(kernel->module->places)};
}

// Variables

uint64_t module_variable_address(const Module *module, const char *name) {
    g_autoptr(GMutexLocker) locker = lock_tables();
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
        g_autoptr(GMutexLocker) locker = lock_tables();
        g_hash_table_insert(shadows, (void *)shadow, (void *)address);
        return address;
    }
    return 0;
}

void module_forget_variable(const char *name) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    g_hash_table_remove(definers, name);
    storage_release(name);
}

cudaError_t registry_variable(const void *symbol, const Allocation **storage, Error *err) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    if (g_hash_table_contains(shadows, symbol))
        symbol = g_hash_table_lookup(shadows, symbol);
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
    Module *module = g_hash_table_lookup(definers, named->name);
    OnDevice *here = module ? load(module, err) : NULL;
    if (!here)
        return cudaErrorInvalidSymbol;
    *storage =
        memory_find(instance_storage(here->instance, variable_index(module, named->name))->address);
    return cudaSuccess;
}

void registry_note_write(const Allocation *allocation, bool finished) {
    if (!allocation || allocation->kind != ALLOCATION_VARIABLE)
        return;
    g_autoptr(GMutexLocker) locker = lock_tables();
    Storage *storage = storage_of(allocation);
    storage->version++;
    storage->unsettled |= !finished;
}
