#include "runtime/worker/statics.h"

#include <dlfcn.h>
#include <string.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"

static GHashTable *data_by_key;
static GHashTable *in_use; // From the values of that table to their sizes.

static bool is_static_state(const char *symbol, const Import *import) {
    // The C++ library's templates have statics too, and it must go on sharing those that it has.
    return import->own_data && !(g_str_has_prefix(symbol, "_Z") && dlsym(RTLD_DEFAULT, symbol));
}

// "Box::next::n" for the symbol of `Box<int>::next(int)::n`, or of its guard.
static char *path_of(const char *spelled) {
    const char *guarded = strstr(spelled, " for ");
    GString *path = g_string_new(NULL);
    int depth = 0;
    for (const char *at = guarded ? guarded + strlen(" for ") : spelled; *at; at++) {
        depth += strchr("<([", *at) != NULL;
        if (depth == 0 && *at != ' ')
            g_string_append_c(path, *at);
        depth -= depth > 0 && strchr(">)]", *at);
    }
    g_string_replace(path, "const::", "::", 0);
    return g_string_free(path, false);
}

// It belongs to the innermost definition that it lies in. A variable's namespace has another number
// in each unit.
static char *key_of(const char *symbol, const Import *import, const json_t *versions) {
    g_autofree char *spelled = text_demangle(symbol), *owner = path_of(spelled);
    for (char *colons; !json_object_get(versions, owner) && (colons = g_strrstr(owner, "::"));)
        *colons = '\0';
    g_auto(GStrv) parts = g_regex_split_simple("\\d*icuda_v\\d+", symbol, G_REGEX_RAW, 0);
    g_autofree char *steady = g_strjoinv(" ", parts);
    return g_strdup_printf("%s %zu %s", steady, import->own_bytes,
                           json_get_string(versions, owner));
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
        g_hash_table_insert(in_use, data,
                            GSIZE_TO_POINTER(import->is_thread_local ? 0 : import->own_bytes));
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
