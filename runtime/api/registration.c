#include "runtime/api/registration.h"

#include <dlfcn.h>
#include <glib.h>

#include "runtime/launch/stubs.h"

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

void **__cudaRegisterFatBinary(void *binary) {
    Dl_info library = {0};
    dladdr(binary, &library);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return (void **)binary_at((uintptr_t)library.dli_fbase);
}

void __cudaRegisterFunction(void **handle, const char *stub, char *function G_GNUC_UNUSED,
                            const char *symbol) {
    add_entity(handle, ENTITY_KERNEL, stub, symbol);
}

void __cudaRegisterVar(void **handle, char *shadow, char *variable G_GNUC_UNUSED,
                       const char *symbol) {
    add_entity(handle, ENTITY_VARIABLE, shadow, symbol);
}

void __cudaRegisterManagedVar(void **handle, void **pointer, char *variable G_GNUC_UNUSED,
                              const char *symbol) {
    add_entity(handle, ENTITY_MANAGED_VARIABLE, pointer, symbol);
}

// A module is loaded when it is first needed, and never unloaded, so these have nothing to do.

void __cudaRegisterFatBinaryEnd(void **handle G_GNUC_UNUSED) {}

void __cudaUnregisterFatBinary(void **handle G_GNUC_UNUSED) {}

char __cudaInitModule(void **handle G_GNUC_UNUSED) {
    return true;
}
