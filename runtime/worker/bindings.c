#include "runtime/worker/bindings.h"

#include <string.h>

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

// Pointers

// To read more would make the pages of a large array that nothing has touched.
enum { MOST_BYTES = 1 << 20 };

static bool have_one_type(const Variable *old, const Variable *successor) {
    return old->name && successor && old->size == successor->size &&
           g_str_equal(old->type, successor->type);
}

static bool can_move(const Variable *variable) {
    return variable->size <= MOST_BYTES && !variable->has_destructor &&
           (variable->only_numbers || variable->element.type);
}

void bindings_keep_address(Variable *old, Variable *successor) {
    if (!have_one_type(old, successor) || !can_move(successor) || !old->size)
        return;
    uint64_t kept = old->address, fresh = successor->address;
    g_autofree char *old_value = g_memdup2((void *)kept, old->size);
    memcpy((void *)kept, (void *)fresh, old->size);
    memcpy((void *)fresh, old_value, old->size);
    old->address = fresh;
    successor->address = kept;
}

typedef struct {
    const char *old_name, *old;
    size_t limit;
    char *fresh; // NULL if there is nothing to follow.
} Move;

static void redirect_in(const Variable *holder, void *context) {
    const Move *move = context;
    if (holder->size > MOST_BYTES)
        return;
    char *word = (char *)holder->address, *end = word + holder->size, *pointer;
    for (; word + sizeof pointer <= end; word += sizeof pointer) {
        memcpy(&pointer, word, sizeof pointer);
        uintptr_t offset = (uintptr_t)pointer - (uintptr_t)move->old;
        if (offset >= move->limit)
            continue;
        pointer = move->fresh ? move->fresh + offset : arena_absent(move->old_name);
        memcpy(word, &pointer, sizeof pointer);
    }
}

// The end of one variable may be the start of the next, so a pointer to it is moved only if that is
// known not to be so.
static void redirect(const char *old_name, const char *old, size_t bytes, char *fresh) {
    size_t limit = bytes + (arena_holds(old) && !variables_holding((uintptr_t)old + bytes).name);
    variables_visit_holders(redirect_in, &(Move){old_name, old, limit, fresh});
}

void bindings_redirect(const Variable *old, const Variable *successor) {
    bool follows = have_one_type(old, successor);
    if (!follows || !can_move(successor))
        redirect(old->name, (char *)old->address, old->size,
                 follows ? (char *)successor->address : NULL);
}

void bindings_abandon(const char *name, const char *storage, size_t bytes) {
    redirect(name, storage, bytes, NULL);
}
