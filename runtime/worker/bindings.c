#include "runtime/worker/bindings.h"

#include "runtime/base/variables.h"
#include "runtime/memory/arena.h"

static GHashTable *followers_by_name; // Each is a table of the type, by import.
static GHashTable *name_by_import;    // Interned.

static GHashTable *followers_of(const char *name) {
    if (!followers_by_name) {
        followers_by_name = g_hash_table_new(g_str_hash, g_str_equal);
        name_by_import = g_hash_table_new(NULL, NULL);
    }
    GHashTable *followers = g_hash_table_lookup(followers_by_name, name);
    if (!followers) {
        followers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_hash_table_insert(followers_by_name, g_strdup(name), followers);
    }
    return followers;
}

static void stop_following(Import *import) {
    const char *name = name_by_import ? g_hash_table_lookup(name_by_import, import) : NULL;
    if (name) {
        g_hash_table_remove(followers_of(name), import);
        g_hash_table_remove(name_by_import, import);
    }
}

static void point_at_variable(void *import, void *type, void *name) {
    Variable variable = variables_find(name);
    bool fits = variable.name && g_str_equal(variable.type, type);
    image_redirect(import, fits ? (void *)variable.address : arena_absent(name));
}

void bindings_follow(Import *import, const char *name, const char *type) {
    if (!import)
        return;
    stop_following(import);
    g_hash_table_insert(followers_of(name), import, g_strdup(type));
    g_hash_table_insert(name_by_import, import, (char *)g_intern_string(name));
    point_at_variable(import, (char *)type, (char *)name);
}

void bindings_fix(Import *import, void *address) {
    if (!import)
        return;
    stop_following(import);
    image_redirect(import, address);
}

void bindings_refresh(const char *name) {
    g_hash_table_foreach(followers_of(name), point_at_variable, (char *)name);
}

void bindings_drop(const char *name) {
    g_autoptr(GList) imports = g_hash_table_get_keys(followers_of(name));
    for (GList *each = imports; each; each = each->next)
        bindings_fix(each->data, arena_absent(name));
}
