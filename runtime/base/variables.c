#include "runtime/base/variables.h"

#include <glib.h>
#include <string.h>

#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"

typedef struct {
    Variable variable;
    GList in_all, in_pointers, in_holders;
} Entry;

static struct {
    GMutex lock;
    GHashTable *by_name;
    GTree *by_address;
    GQueue all, pointers, holders; // Oldest first.
} table;

static int compare_highest_first(const void *a, const void *b) {
    return compare_keys(b, a);
}

static GMutexLocker *lock_table(void) {
    GMutexLocker *locker = g_mutex_locker_new(&table.lock);
    if (!table.by_name) {
        table.by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
        table.by_address = g_tree_new(compare_highest_first);
    }
    return locker;
}

static Variable copy_of(const Entry *entry) {
    return entry ? entry->variable : (Variable){0};
}

static void remove_entry(const char *name) {
    Entry *entry = g_hash_table_lookup(table.by_name, name);
    if (!entry)
        return;
    g_queue_unlink(&table.all, &entry->in_all);
    if (entry->variable.element.type)
        g_queue_unlink(&table.pointers, &entry->in_pointers);
    if (!entry->variable.only_numbers)
        g_queue_unlink(&table.holders, &entry->in_holders);
    if (g_tree_lookup(table.by_address, (void *)entry->variable.address) == entry)
        g_tree_remove(table.by_address, (void *)entry->variable.address);
    g_hash_table_remove(table.by_name, name);
}

void variables_put(Variable variable) {
    g_autoptr(GMutexLocker) locker = lock_table();
    remove_entry(variable.name);
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){variable_intern(variable), {.data = entry}, {.data = entry}, {.data = entry}};
    g_queue_push_tail_link(&table.all, &entry->in_all);
    if (variable.element.type)
        g_queue_push_tail_link(&table.pointers, &entry->in_pointers);
    if (!variable.only_numbers)
        g_queue_push_tail_link(&table.holders, &entry->in_holders);
    g_tree_insert(table.by_address, (void *)variable.address, entry);
    g_hash_table_insert(table.by_name, (char *)entry->variable.name, entry);
}

void variables_remove(const char *name) {
    g_autoptr(GMutexLocker) locker = lock_table();
    remove_entry(name);
}

Variable variables_find(const char *name) {
    g_autoptr(GMutexLocker) locker = lock_table();
    return copy_of(g_hash_table_lookup(table.by_name, name));
}

GArray *variables_list(void) {
    g_autoptr(GMutexLocker) locker = lock_table();
    GArray *list = g_array_sized_new(false, false, sizeof(Variable), table.all.length);
    for (const GList *link = table.all.head; link; link = link->next)
        g_array_append_val(list, ((Entry *)link->data)->variable);
    return list;
}

void variables_visit_holders(void (*visit)(const Variable *, void *), void *context) {
    g_autoptr(GMutexLocker) locker = lock_table();
    for (const GList *link = table.holders.head; link; link = link->next)
        visit(&((Entry *)link->data)->variable, context);
}

Variable variables_pointing_at(uint64_t address) {
    g_autoptr(GMutexLocker) locker = lock_table();
    for (const GList *link = table.pointers.head; link; link = link->next)
        if (memcmp((void *)((Entry *)link->data)->variable.address, &address, sizeof address) == 0)
            return copy_of(link->data);
    return copy_of(NULL);
}

Variable variables_holding(uint64_t address) {
    g_autoptr(GMutexLocker) locker = lock_table();
    GTreeNode *node = g_tree_lower_bound(table.by_address, (void *)address);
    Variable below = copy_of(node ? g_tree_node_value(node) : NULL);
    return address - below.address < below.size ? below : copy_of(NULL);
}

char *variables_spell_type(IcudaTypeName *type_name, bool is_reference) {
    // The name is a pointer's: a P, then the mangled type.
    g_autofree char *mangled = g_strconcat(is_reference ? "R" : "", type_name() + 1, NULL);
    return text_demangle_type(mangled);
}

Element variables_describe_element(const IcudaElement *element) {
    g_autofree char *type = variables_spell_type(element->type_name, false);
    return (Element){g_intern_string(type), element->size, element->scalar, element->lanes, NULL};
}
