#include "kernel/source/cell/scope.h"

#include "runtime/shared/numbers.h"

enum { MACRO_CHAIN_LIMIT = 16 };

typedef enum { BY_NAME, BY_OWNER, INDEX_COUNT } Index;

struct Scope {
    const Scope *parent;
    Scope *definitions; // The parent of a private scope, which owns it.
    // From a key to its items. An entry hides the parent's, of which it starts as a copy.
    GHashTable *indexes[INDEX_COUNT];
    GHashTable *items;    // Each holds a reference to its cell.
    GHashTable *laid_out; // Some of them.
};

static void release_item(void *item) {
    cell_unref(((Item *)item)->cell);
}

Scope *scope_new(const Scope *parent) {
    Scope *scope = g_new(Scope, 1);
    scope->parent = parent;
    scope->definitions = NULL;
    for (Index index = 0; index < INDEX_COUNT; index++)
        scope->indexes[index] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                      (GDestroyNotify)g_ptr_array_unref);
    scope->items = g_hash_table_new_full(NULL, NULL, release_item, NULL);
    scope->laid_out = g_hash_table_new(NULL, NULL);
    return scope;
}

void scope_free(Scope *scope) {
    for (Index index = 0; index < INDEX_COUNT; index++)
        g_hash_table_unref(scope->indexes[index]);
    g_hash_table_unref(scope->laid_out);
    g_hash_table_unref(scope->items);
    g_clear_pointer(&scope->definitions, scope_free);
    g_free(scope);
}

const Scope *scope_parent(const Scope *scope) {
    return scope->parent;
}

static GPtrArray *look_up(const Scope *scope, Index index, const char *key) {
    GPtrArray *items = NULL;
    for (; scope && !items; scope = scope->parent)
        items = g_hash_table_lookup(scope->indexes[index], key);
    return items;
}

static GPtrArray *own_entry(Scope *scope, Index index, const char *key) {
    GPtrArray *items = g_hash_table_lookup(scope->indexes[index], key);
    if (!items) {
        GPtrArray *inherited = scope->definitions ? NULL : look_up(scope->parent, index, key);
        items = inherited ? g_ptr_array_copy(inherited, NULL, NULL) : g_ptr_array_new();
        g_hash_table_insert(scope->indexes[index], g_strdup(key), items);
    }
    return items;
}

static const GPtrArray *keys_of(const Item *item, Index index) {
    return index == BY_NAME ? item->names : item->owners;
}

void scope_insert(Scope *scope, Item *item) {
    cell_ref(item->cell);
    g_hash_table_add(scope->items, item);
    if ((item->layout && *item->layout) || item->sizes)
        g_hash_table_add(scope->laid_out, item);
    for (Index index = 0; index < INDEX_COUNT; index++)
        FOR_EACH (const char, key, keys_of(item, index))
            g_ptr_array_add(own_entry(scope, index, key), item);
}

void scope_remove(Scope *scope, Item *item) {
    for (Index index = 0; index < INDEX_COUNT; index++) {
        FOR_EACH (const char, key, keys_of(item, index)) {
            GPtrArray *items = own_entry(scope, index, key);
            g_ptr_array_remove(items, item);
            if (items->len == 0 && !scope->parent)
                g_hash_table_remove(scope->indexes[index], key);
        }
    }
    g_hash_table_remove(scope->laid_out, item);
    g_hash_table_remove(scope->items, item);
}

static int compare_positions(const void *left, const void *right) {
    uint64_t a = (*(Item *const *)left)->position, b = (*(Item *const *)right)->position;
    return compare_numbers(a, b);
}

static GPtrArray *list_by_age(GHashTable *set) {
    GPtrArray *items = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, set);
    for (void *item = NULL; g_hash_table_iter_next(&each, &item, NULL);)
        g_ptr_array_add(items, item);
    g_ptr_array_sort(items, compare_positions);
    return items;
}

const GPtrArray *scope_find(const Scope *scope, const char *name) {
    return look_up(scope, BY_NAME, name);
}

bool scope_has(const Scope *scope, const Item *item) {
    GPtrArray *namesakes = (GPtrArray *)scope_find(scope, item_name(item));
    return namesakes && g_ptr_array_find(namesakes, item, NULL);
}

GPtrArray *scope_changed_names(const Scope *scope) {
    GPtrArray *names = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, scope->indexes[BY_NAME]);
    for (void *name = NULL; g_hash_table_iter_next(&each, &name, NULL);)
        g_ptr_array_add(names, name);
    return names;
}

GPtrArray *scope_items_of(const Scope *scope, const Cell *cell) {
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Item, own, cell->items) {
        const GPtrArray *namesakes = scope_find(scope, item_name(own));
        FOR_EACH (Item, item, namesakes)
            if (item->cell->serial == cell->serial)
                g_hash_table_add(found, item);
    }
    return list_by_age(found);
}

const GPtrArray *scope_owned_by(const Scope *scope, const char *name) {
    return look_up(scope, BY_OWNER, name);
}

Item *scope_find_kind(const Scope *scope, const char *name, ItemKind kind, Side sides) {
    const GPtrArray *items = scope_find(scope, name);
    Item *newest = NULL;
    FOR_EACH (Item, item, items)
        if (item->kind == kind && item->sides & sides)
            newest = item;
    return newest;
}

GPtrArray *scope_items(const Scope *scope) {
    return list_by_age(scope->items);
}

GPtrArray *scope_laid_out(const Scope *scope) {
    return list_by_age(scope->laid_out);
}

Scope *scope_new_private(const Scope *notebook) {
    Scope *definitions = scope_new(NULL);
    g_autoptr(GPtrArray) items = notebook ? scope_items(notebook) : NULL;
    FOR_EACH (Item, item, items)
        if (item->kind != ITEM_VARIABLE)
            scope_insert(definitions, item);
    Scope *scope = scope_new(definitions);
    scope->definitions = definitions;
    own_entry(scope, BY_OWNER, OWNER_EVERYTHING);
    return scope;
}

static NameKind kind_of_name(const void *scope, const char *name) {
    for (int step = 0; step < MACRO_CHAIN_LIMIT; step++) {
        const GPtrArray *items = scope_find(scope, name);
        const Item *item = items && items->len ? items->pdata[items->len - 1] : NULL;
        if (!item || item->kind == ITEM_USING)
            return NAME_UNKNOWN;
        if (item->kind == ITEM_TYPE)
            return item_is_namespace(item) ? NAME_UNKNOWN : NAME_TYPE;
        // Templates stay unknown, so that their `<` is not taken for a comparison.
        if (item->kind != ITEM_MACRO)
            return item_is_template(item) ? NAME_UNKNOWN : NAME_VALUE;
        const Token *first = item->macro->body.begin;
        if (token_is_builtin_type(first) || token_in(first, "const struct"))
            return NAME_TYPE;
        if (!token_is_identifier(first))
            return NAME_VALUE;
        name = first->text;
    }
    return NAME_UNKNOWN;
}

KnownNames scope_known_names(const Scope *scope) {
    return (KnownNames){kind_of_name, scope};
}

static const Macro *find_macro(const void *scope, const char *name) {
    const Item *item = scope_find_kind(scope, name, ITEM_MACRO, SIDE_BOTH);
    return item ? item->macro : NULL;
}

Macros scope_macros(const Scope *scope, Strings *strings) {
    return (Macros){find_macro, scope, strings};
}
