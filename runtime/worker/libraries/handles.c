#include "runtime/worker/libraries/handles.h"

#include <glib.h>

static struct {
    GMutex lock;
    GHashTable *tables[HANDLE_KINDS];
} live;

static GHashTable *table_of(HandleKind kind) {
    if (!live.tables[kind])
        live.tables[kind] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return live.tables[kind];
}

void *handles_add(HandleKind kind, const void *handle, size_t bytes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live.lock);
    void *contents = g_malloc0(MAX(bytes, 1));
    g_hash_table_insert(table_of(kind), handle ? (void *)handle : contents, contents);
    return contents;
}

void *handles_find(HandleKind kind, const void *handle) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live.lock);
    return g_hash_table_lookup(table_of(kind), handle);
}

bool handles_remove(HandleKind kind, const void *handle) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live.lock);
    return g_hash_table_remove(table_of(kind), handle);
}
