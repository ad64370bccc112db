#include "runtime/worker/redirects.h"

#include <string.h>

#include "runtime/base/variables.h"
#include "runtime/memory/arena.h"
#include "runtime/shared/json.h"

// To read more would make the pages of a large array that nothing has touched.
enum { MOST_BYTES = 1 << 20 };

static char *storage_of(const json_t *record) {
    return (char *)(uintptr_t)json_get_int(record, "address");
}

static size_t size_of(const json_t *record) {
    return (size_t)json_get_int(record, "size");
}

static bool have_one_type(const json_t *old, const json_t *successor) {
    return old && successor && size_of(old) == size_of(successor) &&
           g_str_equal(json_get_string(old, "type"), json_get_string(successor, "type"));
}

static bool can_move(const json_t *record) {
    return size_of(record) <= MOST_BYTES && !json_get_bool(record, "has_destructor") &&
           (json_get_bool(record, "only_numbers") || json_object_get(record, "element"));
}

void redirects_keep_address(json_t *old, json_t *successor) {
    if (!have_one_type(old, successor) || !can_move(successor) || !size_of(old))
        return;
    char *kept = storage_of(old), *fresh = storage_of(successor);
    g_autofree char *old_value = g_memdup2(kept, size_of(old));
    memcpy(kept, fresh, size_of(old));
    memcpy(fresh, old_value, size_of(old));
    json_object_set_new(old, "address", json_integer((json_int_t)(uintptr_t)fresh));
    json_object_set_new(successor, "address", json_integer((json_int_t)(uintptr_t)kept));
}

// `fresh` is NULL if there is nothing to follow. The end of one variable may be the start of the
// next, so a pointer to it is moved only if that is known not to be so.
static void redirect(const char *old_name, const char *old, size_t bytes, char *fresh) {
    json_auto_t *next = variables_holding((uintptr_t)old + bytes);
    size_t limit = bytes + (arena_holds(old) && !next);
    const char *name;
    const json_t *holder;
    json_object_foreach (variables_all(), name, holder) {
        if (json_get_bool(holder, "only_numbers") || size_of(holder) > MOST_BYTES)
            continue;
        char *word = storage_of(holder), *end = word + size_of(holder), *pointer;
        for (; word + sizeof pointer <= end; word += sizeof pointer) {
            memcpy(&pointer, word, sizeof pointer);
            uintptr_t offset = (uintptr_t)pointer - (uintptr_t)old;
            if (offset >= limit)
                continue;
            pointer = fresh ? fresh + offset : arena_absent(old_name);
            memcpy(word, &pointer, sizeof pointer);
        }
    }
}

void redirects_redirect(const json_t *old, const json_t *successor) {
    bool follows = have_one_type(old, successor);
    if (!follows || !can_move(successor))
        redirect(json_get_string(old, "name"), storage_of(old), size_of(old),
                 follows ? storage_of(successor) : NULL);
}

void redirects_abandon(const char *name, const char *storage, size_t bytes) {
    redirect(name, storage, bytes, NULL);
}
