#include "kernel/notebook/values.h"

#include <string.h>

#include "kernel/source/cell/layout.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/sizes.h"

bool values_has(const Item *item) {
    return item->layout && !item->lost;
}

// A closure's members are what it captures, so their types are its layout.
static void add_captured_types(const Scope *scope, const Item *closure, Strings *strings,
                               Tokens *out) {
    Span all = item_span(closure);
    for (const Token *token = all.begin; token < all.end; token++) {
        const Item *named = token->kind == TOKEN_NAME
                                ? scope_find_kind(scope, token->text, ITEM_VARIABLE, SIDE_HOST)
                                : NULL;
        if (named && named != closure && token_is(token + 1, "=") &&
            token_is(token + 2, token->text))
            tokens_add_code(out, strings, token, "%s", item_type(named));
    }
}

static Tokens *type_of(const Scope *scope, const Item *variable, Strings *strings) {
    const Declaration *declaration = &variable->declaration;
    const char *spelled = item_type(variable);
    Tokens *type = tokens_new();
    if (strchr(spelled, '{')) {
        add_captured_types(scope, variable, strings, type);
    } else if (*spelled) {
        tokens_add_code(type, strings, declaration->all.begin, "%s", spelled);
    } else {
        tokens_add_span(type, (Span){declaration->all.begin, declaration->first.name});
        tokens_add_span(type, (Span){declaration->first.name + 1, declaration->first.all.end});
    }
    return type;
}

static bool is_closure(const Item *variable) {
    return strchr(item_type(variable), '{');
}

// `variables` is the scope of those that it may have captured.
static char *layout_now(const Scope *scope, const Scope *variables, const Item *variable) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) type = type_of(variables, variable, strings);
    g_autofree char *layout = layout_of(scope, tokens_span(type));
    g_autofree char *captures = is_closure(variable) ? span_text(tokens_span(type)) : NULL;
    return g_strconcat(layout, captures, NULL);
}

void values_note(const Notebook *notebook, const Scope *scope, Item *variable,
                 const Variable *value) {
    g_clear_pointer(&variable->value, g_free);
    if (value)
        *(variable->value = g_new(Variable, 1)) = variable_intern(*value);
    g_free(variable->layout);
    variable->layout = layout_now(scope, scope, variable);
    json_decref(variable->sizes);
    variable->sizes = sizes_list(scope, compiler_definitions(notebook->compiler), variable);
}

static bool can_shape_types(const Scope *scope, const char *name) {
    const GPtrArray *items = scope_find(scope, name);
    FOR_EACH (const Item, item, items)
        if (item_is_fixed(item))
            return true;
    return false;
}

// The set of those that a layout could depend on, before a change of `scope` or after it.
static GHashTable *shaping_names(const Scope *scope) {
    g_autoptr(GPtrArray) changed = scope_changed_names(scope);
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (char, name, changed)
        if (can_shape_types(scope_parent(scope), name) || can_shape_types(scope, name))
            g_hash_table_add(names, name);
    return names;
}

// A layout spells every name that it depends on, but for those in the variable's own type.
static bool may_depend_on(const Item *variable, GHashTable *names) {
    enum { MOST_SOUGHT = 256 }; // To look for more takes longer than to work the layout out again.
    if (g_hash_table_size(names) > MOST_SOUGHT)
        return true;
    const char *type = item_type(variable);
    GHashTableIter each;
    g_hash_table_iter_init(&each, names);
    for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
        if (!*type || strstr(type, name) || strstr(variable->layout, name))
            return true;
    return is_closure(variable);
}

static bool has_new_layout(const Notebook *notebook, const Scope *staged, const Item *variable,
                           GHashTable *names) {
    if (!may_depend_on(variable, names))
        return false;
    // The variables that a closure captures are known only once they have been declared.
    g_autofree char *layout =
        layout_now(staged, is_closure(variable) ? notebook->scope : staged, variable);
    return !g_str_equal(layout, variable->layout);
}

// NULL if there is none. `names` is NULL for all.
static const char *find_new_size(const Notebook *notebook, const Scope *staged,
                                 const Item *variable, GHashTable *names) {
    const char *name;
    const json_t *meaning;
    json_object_foreach (variable->sizes, name, meaning)
        if ((!names || g_hash_table_contains(names, name)) &&
            sizes_have_changed(staged, compiler_definitions(notebook->compiler), variable->sizes,
                               name))
            return name;
    return NULL;
}

GPtrArray *values_mark_changed(const Request *request, const Scope *staged, ValuesChange change) {
    Notebook *notebook = request->notebook;
    GPtrArray *changed = g_ptr_array_new();
    g_autoptr(GPtrArray) declared = scope_changed_names(staged);
    g_autoptr(GHashTable) names = shaping_names(staged);
    bool has_change = declared->len || change == VALUES_FLAGS_EDITED;
    g_autoptr(GPtrArray) items = has_change ? scope_laid_out(notebook->scope) : NULL;
    FOR_EACH (Item, item, items) {
        // The checks keep a variant inside a device array, whose size the sweep cannot change.
        bool minds_size = values_has(item) && !(change == VALUES_VARIED && item->is_array);
        const char *size = minds_size ? find_new_size(notebook, staged, item,
                                                      change == VALUES_FLAGS_EDITED ? NULL : names)
                                      : NULL;
        if (values_has(item) && has_new_layout(notebook, staged, item, names))
            item->lost =
                g_strdup_printf("its type changed in %s; declare it again", request->label);
        else if (size)
            item->lost =
                g_strdup_printf("the %s that it was declared with changed in %s; declare it again",
                                size, request->label);
        else
            continue;
        item->is_misfit = true;
        g_ptr_array_add(changed, item);
    }
    return changed;
}

// Tables

static bool is_written_at(const Token *name) {
    const Token *after = name + 1;
    while (token_in(after, "[ ."))
        after = token_is(after, ".") ? after + 2 : token_skip(after);
    return !token_is(name + 1, "[") || token_in(name - 1, "& ++ --") ||
           token_in(after, "= += -= *= /= %= &= |= ^= ++ -- (") ||
           (token_in(after, "< >") && token_in(after + 1, "<= >=")) ||
           (token_is(name - 1, "=") && token_is(name - 3, "&"));
}

// Whether device code takes elements of the array `variable`, and does nothing else with it.
static bool is_only_read(const Scope *scope, const Item *variable) {
    bool is_read = false;
    for (; scope; scope = scope_parent(scope)) {
        g_autoptr(GPtrArray) items = scope_items(scope);
        FOR_EACH (const Item, item, items) {
            Span span =
                item->sides & SIDE_DEVICE && !item_has_storage(item) ? item_span(item) : (Span){0};
            for (const Token *token = span.begin; token < span.end; token++) {
                bool is_named = token_is(token, item_name(variable));
                if ((is_named && (token - span.begin < 3 || is_written_at(token))) ||
                    (item->macro && span_has(item->macro->body, item_name(variable))))
                    return false;
                is_read |= is_named;
            }
        }
    }
    return is_read;
}

void values_keep_tables(const Notebook *notebook, const Cell *cell, const Scope *staged) {
    FOR_EACH (Item, item, cell->items) {
        Span initializer = item->declaration.first.initializer;
        const GPtrArray *namesakes =
            item->kind == ITEM_DEVICE_VARIABLE && initializer.begin == initializer.end
                ? scope_find(notebook->scope, item_name(item))
                : NULL;
        FOR_EACH (const Item, old, namesakes)
            if (values_has(old) && g_str_equal(old->enclosure.path, item->enclosure.path) &&
                spans_are_alike(item_span(old), item_span(item)))
                item->keeps_value = declaration_has(&item->declaration, "__constant__") ||
                                    is_only_read(staged, item);
    }
}

void values_restore(GPtrArray *changed) {
    FOR_EACH (Item, item, changed) {
        g_clear_pointer(&item->lost, g_free);
        item->is_misfit = false;
    }
}

GArray *values_records(const void *request) {
    GArray *records = g_array_new(false, false, sizeof(Variable));
    g_autoptr(GPtrArray) items = scope_items(((const Request *)request)->notebook->scope);
    FOR_EACH (const Item, item, items)
        if (values_has(item) && item->value)
            g_array_append_val(records, *item->value);
    return records;
}

bool values_is_numbers(const Scope *scope, const Item *variable) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) type = type_of(scope, variable, strings);
    return type->len > 0 && layout_is_numbers(scope, tokens_span(type));
}
