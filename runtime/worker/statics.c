#include "runtime/worker/statics.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static GHashTable *data_by_key;
static GHashTable *in_use; // From the values of that table to their sizes.

static bool is_static_state(const char *symbol, const Import *import) {
    // The C++ library's templates have statics too, and it must go on sharing those that it has.
    return import->own_data && !(g_str_has_prefix(symbol, "_Z") && dlsym(RTLD_DEFAULT, symbol));
}

static bool mentions(const char *symbol, const char *name) {
    g_autofree char *mangled = g_strdup_printf("%zu%s", strlen(name), name);
    return g_str_equal(symbol, name) || strstr(symbol, mangled);
}

static char *key_of(const char *symbol, const Import *import, const json_t *versions) {
    json_t *mentioned = json_object();
    const char *name;
    json_t *version;
    json_object_foreach ((json_t *)versions, name, version)
        if (mentions(symbol, name))
            json_object_set(mentioned, name, version);
    char *text = json_dumps(mentioned, JSON_SORT_KEYS | JSON_COMPACT);
    char *key = g_strdup_printf("%s %zu %s", symbol, import->own_bytes, text);
    free(text);
    json_decref(mentioned);
    return key;
}

bool statics_need_fresh_copy(const Library *library, const json_t *versions) {
    GHashTableIter each;
    void *symbol, *value;
    g_hash_table_iter_init(&each, library->image.imports);
    while (in_use && g_hash_table_iter_next(&each, &symbol, &value)) {
        const Import *import = value;
        if (!g_hash_table_contains(in_use, import->own_data))
            continue;
        g_autofree char *key = key_of(symbol, import, versions);
        if (!g_hash_table_contains(data_by_key, key))
            return true;
    }
    return false;
}

static void share(const char *symbol, Import *import, const json_t *versions) {
    g_autofree char *key = key_of(symbol, import, versions);
    void *data = g_hash_table_lookup(data_by_key, key);
    if (!data) {
        data = import->own_data;
        g_hash_table_insert(data_by_key, g_steal_pointer(&key), data);
        g_hash_table_insert(in_use, data, GSIZE_TO_POINTER(import->own_bytes));
    }
    image_redirect(import, data);
}

void statics_share(const Library *library, const json_t *versions) {
    if (!in_use) {
        data_by_key = g_hash_table_new(g_str_hash, g_str_equal);
        in_use = g_hash_table_new(NULL, NULL);
    }
    GHashTableIter each;
    void *symbol, *import;
    g_hash_table_iter_init(&each, library->image.imports);
    while (g_hash_table_iter_next(&each, &symbol, &import))
        if (is_static_state(symbol, import))
            share(symbol, import, versions);
}

void statics_for_each(GHFunc visit, void *context) {
    if (in_use)
        g_hash_table_foreach(in_use, visit, context);
}
