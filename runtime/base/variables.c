#include "runtime/base/variables.h"

#include <glib.h>
#include <string.h>

#include "runtime/shared/json.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"

json_t *variables_all(void) {
    static json_t *table;
    if (g_once_init_enter(&table))
        g_once_init_leave(&table, json_object());
    return table;
}

// Other threads may ask which variable holds an address, so that has an index with a lock.
static GMutex index_lock;
static GTree *by_address;
static GArray *pointers; // Of Pointer, oldest first.

typedef struct {
    const void *storage;
    const json_t *record;
} Pointer;

static int compare_highest_first(const void *a, const void *b) {
    return compare_keys(b, a);
}

static void set_listed(Pointer pointer, bool is_listed) {
    if (is_listed)
        g_array_append_val(pointers, pointer);
    for (guint i = pointers->len; !is_listed && i > 0; i--)
        if (g_array_index(pointers, Pointer, i - 1).record == pointer.record)
            g_array_remove_index(pointers, i - 1);
}

static void set_indexed(json_t *record, bool is_indexed) {
    void *address = (void *)(uintptr_t)json_get_int(record, "address");
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&index_lock);
    if (!by_address) {
        by_address = g_tree_new(compare_highest_first);
        pointers = g_array_new(false, false, sizeof(Pointer));
    }
    if (json_object_get(record, "element"))
        set_listed((Pointer){address, record}, is_indexed);
    if (is_indexed)
        g_tree_insert(by_address, address, record);
    else if (g_tree_lookup(by_address, address) == record)
        g_tree_remove(by_address, address);
}

json_t *variables_holding(uint64_t address) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&index_lock);
    GTreeNode *node = by_address ? g_tree_lower_bound(by_address, (void *)address) : NULL;
    json_t *record = node ? g_tree_node_value(node) : NULL;
    return record && address - (uintptr_t)g_tree_node_key(node) <
                         (uint64_t)json_get_int(record, "size")
               ? json_incref(record)
               : NULL;
}

void variables_put(json_t *record) {
    const char *name = json_get_string(record, "name");
    variables_remove(name); // So that the new record is the youngest.
    json_object_set_new(variables_all(), name, record);
    set_indexed(record, true);
}

void variables_remove(const char *name) {
    json_t *record = json_object_get(variables_all(), name);
    if (record)
        set_indexed(record, false);
    json_object_del(variables_all(), name);
}

const json_t *variables_find(const char *name) {
    return json_object_get(variables_all(), name);
}

const json_t *variables_pointing_at(uint64_t address) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&index_lock);
    for (guint i = 0; pointers && i < pointers->len; i++) {
        Pointer pointer = g_array_index(pointers, Pointer, i);
        if (memcmp(pointer.storage, &address, sizeof address) == 0)
            return pointer.record;
    }
    return NULL;
}

char *variables_spell_type(IcudaTypeName *type_name, bool is_reference) {
    // The name is a pointer's: a P, then the mangled type.
    g_autofree char *mangled = g_strconcat(is_reference ? "R" : "", type_name() + 1, NULL);
    return text_demangle_type(mangled);
}

json_t *variables_describe_element(const IcudaElement *element) {
    g_autofree char *type = variables_spell_type(element->type_name, false);
    return json_pack("{s:o, s:I, s:i, s:i}", "type", json_text(type), "size",
                     (json_int_t)element->size, "scalar", element->scalar, "lanes", element->lanes);
}
