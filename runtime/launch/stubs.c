#include "runtime/launch/stubs.h"

#include "runtime/check/checking.h"
#include "runtime/launch/module.h"
#include "runtime/launch/node_kernels.h"
#include "runtime/shared/text.h"

typedef struct {
    Module *module;
    const char *symbol;  // Interned.
    const void *address; // What host code has for the kernel.
} Registration;

static GHashTable *registrations;
// A kernel whose module has no variables needs no preparing, so a thread that has found it once
// takes no lock for it, until a handle is registered or an attribute set.
typedef struct {
    const void *handle;
    LoadedKernel *kernel;
    uint64_t edition;
} Shortcut;

enum { SHORTCUT_COUNT = 8 };
static const void *(*follower)(const void *handle);
static _Atomic uint64_t edition = 1;
static _Thread_local Shortcut shortcuts[SHORTCUT_COUNT];
static _Thread_local size_t shortcuts_made;

static GMutexLocker *lock_tables(void) {
    GMutexLocker *locker = module_lock();
    if (!registrations)
        registrations = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return locker;
}

void stubs_add(Module *module, const char *symbol, const void *handle) {
    stubs_add_marker(module, symbol, handle, handle);
}

void stubs_add_marker(Module *module, const char *symbol, const void *marker, const void *stub) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    edition++;
    Registration registration = {module, g_intern_string(symbol), stub ? stub : marker};
    g_hash_table_insert(registrations, (void *)marker,
                        g_memdup2(&registration, sizeof registration));
}

void stubs_set_follower(const void *(*follow)(const void *handle)) {
    follower = follow;
}

void stubs_forget_shortcuts(void) {
    edition++;
}

static cudaError_t report_missing(const char *symbol, Error *err) {
    g_autofree char *name = text_kernel_name(symbol);
    error_set(err, ERROR_LAUNCH, "%s cannot start: no device code was compiled for it", name);
    return cudaErrorInvalidDeviceFunction;
}

static void describe(LoadedKernel *kernel, const Registration *registration,
                     const Instance *instance) {
    kernel->module = registration->module;
    kernel->ptx = instance_ptx(instance);
    kernel->checked = checked_kernel_new(
        &(KernelSource){.ptx = kernel->ptx,
                        .arch = instance_arch(module_code(kernel->module), kernel->device),
                        .symbol = registration->symbol,
                        .module = instance_module(instance),
                        .kernel = kernel->kernel,
                        .settings_version = &kernel->settings_applied,
                        .constants = instance_constants(instance),
                        .find_places = loaded_kernel_places,
                        .check_callee = module_check_callee,
                        .owner = kernel->module,
                        .is_initialiser = kernel->ours});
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
    OnDevice *here = module_load(registration->module, err);
    if (!here)
        return cudaErrorInvalidKernelImage;
    *instance = here->instance;
    if (!(*kernel = g_hash_table_lookup(here->kernels, symbol))) {
        cudaError_t status = loaded_kernel_new(instance_module(*instance), symbol, kernel);
        if (status)
            return status == cudaErrorSymbolNotFound ? report_missing(symbol, err) : status;
        describe(*kernel, registration, *instance);
        g_hash_table_insert(here->kernels, (void *)symbol, *kernel);
        loaded_kernel_list(*kernel);
    }
    return loaded_kernel_update(*kernel);
}

// As find_kernel, for the kernel that `handle` stands for now. It takes the lock, as `*locker`.
static cudaError_t lock_and_find(const void *handle, GMutexLocker **locker, Instance **instance,
                                 LoadedKernel **kernel, Error *err) {
    const void *newest = follower ? follower(handle) : handle; // It may load a module.
    *locker = lock_tables();
    return find_kernel(newest, instance, kernel, err);
}

cudaError_t stubs_kernel(const void *handle, LoadedKernel **kernel, Error *err) {
    g_autoptr(GMutexLocker) locker = NULL;
    Instance *instance;
    return lock_and_find(handle, &locker, &instance, kernel, err);
}

static GPtrArray *list_handles(const Module *module) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    GPtrArray *handles = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, registrations);
    for (void *handle, *registration; g_hash_table_iter_next(&each, &handle, &registration);)
        if (((const Registration *)registration)->module == module)
            g_ptr_array_add(handles, handle);
    return handles;
}

static LoadedKernel *load_quietly(const void *handle) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    Instance *instance;
    LoadedKernel *kernel = NULL;
    Error later = {0};
    cudaError_t status = find_kernel(handle, &instance, &kernel, &later);
    error_clear(&later);
    return status ? NULL : kernel;
}

void stubs_load_all(const Module *module) {
    g_autoptr(GPtrArray) handles = list_handles(module);
    for (guint i = 0; i < handles->len; i++) {
        const LoadedKernel *kernel = load_quietly(handles->pdata[i]);
        if (kernel)
            checking_read_ahead(kernel->checked);
    }
}

static LoadedKernel *find_shortcut(const void *handle) {
    for (const Shortcut *shortcut = shortcuts; shortcut < shortcuts + SHORTCUT_COUNT; shortcut++)
        if (shortcut->handle == handle && shortcut->edition == edition &&
            shortcut->kernel->device == device_if_open()->current())
            return shortcut->kernel;
    return NULL;
}

bool stubs_has(const void *handle) {
    if (find_shortcut(handle))
        return true;
    g_autoptr(GMutexLocker) locker = lock_tables();
    return g_hash_table_contains(registrations, handle);
}

cudaError_t stubs_prepare(const void *handle, cudaStream_t stream, LoadedKernel **kernel,
                          Error *err) {
    if ((*kernel = find_shortcut(handle)))
        return cudaSuccess;
    g_autoptr(GMutexLocker) locker = NULL;
    Instance *instance = NULL;
    cudaError_t status = lock_and_find(handle, &locker, &instance, kernel, err);
    if (status)
        return status;
    if (module_code((*kernel)->module)->variable_count == 0)
        shortcuts[shortcuts_made++ % SHORTCUT_COUNT] = (Shortcut){handle, *kernel, edition};
    return instance_refresh_constants(instance, stream);
}

cudaError_t stubs_prepare_node(const void *handle, LoadedKernel **kernel, Error *err) {
    g_autoptr(GMutexLocker) locker = NULL;
    Instance *instance = NULL;
    cudaError_t status = lock_and_find(handle, &locker, &instance, kernel, err);
    if (status)
        return status;
    const Registration *given = g_hash_table_lookup(registrations, handle);
    (*kernel)->node_func = given ? given->address : handle;
    node_kernels_add((*kernel)->kernel, instance);
    return cudaSuccess;
}

cudaError_t stubs_set_attribute(const void *handle, enum cudaFuncAttribute attribute, int value,
                                Error *err) {
    g_autoptr(GMutexLocker) locker = NULL;
    Instance *instance;
    LoadedKernel *kernel = NULL;
    cudaError_t status = lock_and_find(handle, &locker, &instance, &kernel, err);
    edition++;
    return status ? status : loaded_kernel_set(kernel, attribute, value);
}
