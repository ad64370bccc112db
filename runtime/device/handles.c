#include "runtime/device/handles.h"

#include <glib.h>
#include <stdatomic.h>

enum { ENDED = -1 };

static GMutex lock;
static atomic_bool has_ended_any;

// From a handle to its device, or to ENDED.
static GHashTable *ordinals(void) {
    static GHashTable *table;
    if (!table)
        table = g_hash_table_new(NULL, NULL);
    return table;
}

void handles_add(const void *handle, int ordinal) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_hash_table_insert(ordinals(), (void *)handle, GINT_TO_POINTER(ordinal));
}

void handles_remove(const void *handle) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_hash_table_remove(ordinals(), handle);
}

void handles_end_all(int ordinal) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    GHashTableIter each;
    g_hash_table_iter_init(&each, ordinals());
    for (void *owner; g_hash_table_iter_next(&each, NULL, &owner);)
        if (GPOINTER_TO_INT(owner) == ordinal)
            g_hash_table_iter_replace(&each, GINT_TO_POINTER(ENDED));
    has_ended_any = true;
}

cudaError_t handles_check(const void *handle, Error *err) {
    if (!has_ended_any)
        return cudaSuccess;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (GPOINTER_TO_INT(g_hash_table_lookup(ordinals(), handle)) != ENDED)
        return cudaSuccess;
    error_set(err, ERROR_CUDA, "the stream or event was destroyed by cudaDeviceReset");
    return cudaErrorInvalidResourceHandle;
}
