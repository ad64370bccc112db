#include "runtime/worker/statics.h"

#include <dlfcn.h>
#include <string.h>

#include "runtime/shared/json.h"
#include "runtime/shared/text.h"
#include "runtime/worker/bindings.h"

typedef struct {
    void *data;    // What an import is pointed at.
    char *address; // Of the variable itself; of a thread's own, the cell's thread's.
    size_t bytes;
} Static;

static GHashTable *data_by_key; // Of Static.
static GHashTable *in_use;      // From the data of all that have been in that table to their sizes.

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

static void share(const Library *library, const char *symbol, Import *import,
                  const json_t *versions) {
    g_autofree char *key = key_of(symbol, import, versions);
    Static *shared = g_hash_table_lookup(data_by_key, key);
    if (!shared) {
        shared = g_new(Static, 1);
        *shared =
            (Static){import->own_data,
                     import->is_thread_local ? dlsym(library->handle, symbol) : import->own_data,
                     import->own_bytes};
        g_hash_table_insert(data_by_key, g_steal_pointer(&key), shared);
        g_hash_table_insert(in_use, shared->data,
                            GSIZE_TO_POINTER(import->is_thread_local ? 0 : import->own_bytes));
    }
    image_redirect(import, shared->data);
}

void statics_retire(const char *owner, unsigned serial) {
    g_autofree char *name = g_regex_escape_string(owner, -1);
    g_autofree char *pattern = g_strdup_printf("[ ;]%s %u\\.", name, serial);
    g_autoptr(GRegex) version = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GList) keys = data_by_key ? g_hash_table_get_keys(data_by_key) : NULL;
    for (const GList *key = keys; key; key = key->next) {
        const Static *old = g_hash_table_lookup(data_by_key, key->data);
        if (old->address && g_regex_match(version, key->data, 0, NULL))
            bindings_abandon(owner, old->address, old->bytes);
    }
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
            share(library, symbol, import, versions);
}

void statics_for_each(GHFunc visit, void *context) {
    if (in_use)
        g_hash_table_foreach(in_use, visit, context);
}
