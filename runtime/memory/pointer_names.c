#include "runtime/memory/pointer_names.h"

#include <glib.h>

static struct {
    GMutex lock;
    json_t *by_line;   // NULL outside a program.
    GHashTable *turns; // From a line's names to how often it has allocated.
    GHashTable *by_address;
} names;

void pointer_names_start(json_t *by_line) {
    names.turns = g_hash_table_new(NULL, NULL);
    names.by_address = g_hash_table_new(NULL, NULL);
    names.by_line = json_incref(by_line);
}

void pointer_names_note(const char *where, uint64_t address) {
    if (!names.by_line)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&names.lock);
    json_t *line = json_object_get(names.by_line, where);
    size_t turn = GPOINTER_TO_SIZE(g_hash_table_lookup(names.turns, line));
    g_hash_table_insert(names.turns, line, GSIZE_TO_POINTER(turn + 1));
    const char *name =
        json_string_value(json_array_get(line, turn % MAX(json_array_size(line), 1)));
    g_hash_table_insert(names.by_address, (void *)address, (char *)name);
}

const char *pointer_names_find(uint64_t address) {
    if (!names.by_line)
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&names.lock);
    return g_hash_table_lookup(names.by_address, (void *)address);
}
