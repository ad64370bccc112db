#include "runtime/api/registration.h"

#include <dlfcn.h>
#include <glib.h>

#include "runtime/api/cudart_loader.h"
#include "runtime/launch/stubs.h"

#define REAL(function) ((__typeof__(function) *)cudart_find(#function))

typedef enum { ENTITY_KERNEL, ENTITY_VARIABLE, ENTITY_MANAGED_VARIABLE } EntityKind;

typedef struct {
    EntityKind kind;
    const void *on_host; // A stub, a variable's shadow, or the pointer to a managed variable.
    const char *symbol;  // Interned.
} Entity;

// What one library has registered. It is also the handle that the library is given.
typedef struct {
    GArray *entities;
    Module *module; // NULL until it is bound.
} Binary;

static GMutex lock;

static Binary *binary_at(uintptr_t base) {
    static GHashTable *binaries;
    if (!binaries)
        binaries = g_hash_table_new(NULL, NULL);
    Binary *binary = g_hash_table_lookup(binaries, (void *)base);
    if (!binary) {
        binary = g_new(Binary, 1);
        *binary = (Binary){g_array_new(false, false, sizeof(Entity)), NULL};
        g_hash_table_insert(binaries, (void *)base, binary);
    }
    return binary;
}

static void bind_entity(const Entity *entity, Module *module) {
    if (entity->kind == ENTITY_KERNEL) {
        stubs_add(module, entity->symbol, entity->on_host);
        return;
    }
    uint64_t address = module_register_shadow(module, entity->symbol, entity->on_host);
    if (entity->kind == ENTITY_MANAGED_VARIABLE)
        *(void **)entity->on_host = (void *)(uintptr_t)address;
}

void registration_bind(uintptr_t base, Module *module) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Binary *binary = binary_at(base);
    binary->module = module;
    for (guint i = 0; i < binary->entities->len; i++)
        bind_entity(&g_array_index(binary->entities, Entity, i), module);
}

static void add_entity(void **handle, EntityKind kind, const void *on_host, const char *symbol) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Binary *binary = (Binary *)handle;
    Entity entity = {kind, on_host, g_intern_string(symbol)};
    g_array_append_val(binary->entities, entity);
    if (binary->module)
        bind_entity(&entity, binary->module);
}

// Foreign libraries

static struct {
    GMutex lock;
    GHashTable *_Atomic addresses; // libcudart's handles, and what was registered under them.
} foreign;

static void note_foreign(const void *address) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&foreign.lock);
    if (!foreign.addresses)
        foreign.addresses = g_hash_table_new(NULL, NULL);
    g_hash_table_add(foreign.addresses, (void *)address);
}

bool registration_is_foreign(const void *on_host) {
    if (!foreign.addresses)
        return false;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&foreign.lock);
    return g_hash_table_contains(foreign.addresses, on_host);
}

static bool is_no_cell(const char *file) {
    void *library = file ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return library && !dlsym(library, "icuda_steps");
}

// The calls

void **__cudaRegisterFatBinary(void *binary) {
    Dl_info library = {0};
    dladdr(binary, &library);
    if (is_no_cell(library.dli_fname) && REAL(__cudaRegisterFatBinary)) {
        void **handle = REAL(__cudaRegisterFatBinary)(binary);
        note_foreign(handle);
        return handle;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return (void **)binary_at((uintptr_t)library.dli_fbase);
}

// False if the entity is libcudart's to hear of.
static bool adopt(void **handle, EntityKind kind, const void *on_host, const char *symbol) {
    bool is_foreign = registration_is_foreign(handle);
    if (is_foreign)
        note_foreign(on_host);
    else
        add_entity(handle, kind, on_host, symbol);
    return !is_foreign;
}

void __cudaRegisterFunction(void **handle, const char *stub, char *function, const char *symbol,
                            int thread_limit, uint3 *thread, uint3 *block, dim3 *block_size,
                            dim3 *grid_size, int *warp_size) {
    if (!adopt(handle, ENTITY_KERNEL, stub, symbol))
        (*REAL(__cudaRegisterFunction))(handle, stub, function, symbol, thread_limit, thread, block,
                                        block_size, grid_size, warp_size);
}

void __cudaRegisterVar(void **handle, char *shadow, char *variable, const char *symbol,
                       int is_extern, size_t bytes, int is_constant, int is_global) {
    if (!adopt(handle, ENTITY_VARIABLE, shadow, symbol))
        (*REAL(__cudaRegisterVar))(handle, shadow, variable, symbol, is_extern, bytes, is_constant,
                                   is_global);
}

void __cudaRegisterManagedVar(void **handle, void **pointer, char *variable, const char *symbol,
                              int is_extern, size_t bytes, int is_constant, int is_global) {
    if (!adopt(handle, ENTITY_MANAGED_VARIABLE, pointer, symbol))
        (*REAL(__cudaRegisterManagedVar))(handle, pointer, variable, symbol, is_extern, bytes,
                                          is_constant, is_global);
}

// A cell's module is loaded when it is first needed, so for it these have nothing to do.

void __cudaRegisterFatBinaryEnd(void **handle) {
    if (registration_is_foreign(handle))
        REAL(__cudaRegisterFatBinaryEnd)(handle);
}

char __cudaInitModule(void **handle) {
    return (char)(!registration_is_foreign(handle) || REAL(__cudaInitModule)(handle));
}

// No library that has registered is ever unloaded: is_no_cell keeps a reference to it.
void __cudaUnregisterFatBinary(void **handle G_GNUC_UNUSED) {}
