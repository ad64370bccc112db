#include "runtime/worker/redirects.h"

#include <string.h>

#include "runtime/base/variables.h"
#include "runtime/memory/arena.h"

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

void redirects_keep_address(Variable *old, Variable *successor) {
    if (!have_one_type(old, successor) || !can_move(successor) || !old->size)
        return;
    uint64_t kept = old->address, fresh = successor->address;
    g_autofree char *old_value = g_memdup2((void *)kept, old->size);
    memcpy((void *)kept, (void *)fresh, old->size);
    memcpy((void *)fresh, old_value, old->size);
    old->address = fresh;
    successor->address = kept;
}

// `fresh` is NULL if there is nothing to follow. The end of one variable may be the start of the
// next, so a pointer to it is moved only if that is known not to be so.
static void redirect(const char *old_name, const char *old, size_t bytes, char *fresh) {
    size_t limit = bytes + (arena_holds(old) && !variables_holding((uintptr_t)old + bytes).name);
    g_autoptr(GArray) holders = variables_list();
    ARRAY_EACH (const Variable, holder, holders) {
        if (holder->only_numbers || holder->size > MOST_BYTES)
            continue;
        char *word = (char *)holder->address, *end = word + holder->size, *pointer;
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

void redirects_redirect(const Variable *old, const Variable *successor) {
    bool follows = have_one_type(old, successor);
    if (!follows || !can_move(successor))
        redirect(old->name, (char *)old->address, old->size,
                 follows ? (char *)successor->address : NULL);
}

void redirects_abandon(const char *name, const char *storage, size_t bytes) {
    redirect(name, storage, bytes, NULL);
}
