#include "kernel/notebook/values.h"

#include <string.h>

#include "kernel/cell/layout.h"
#include "kernel/cell/lexer.h"
#include "runtime/base/json.h"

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
            tokens_add_code(out, strings, token, "%s", json_get_string(named->value, "type"));
    }
}

static Tokens *type_of(const Scope *scope, const Item *variable, Strings *strings) {
    const Declaration *declaration = &variable->declaration;
    const char *spelled = json_get_string(variable->value, "type");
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
    return strchr(json_get_string(variable->value, "type"), '{');
}

static char *layout_now(const Scope *scope, const Item *variable) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) type = type_of(scope, variable, strings);
    g_autofree char *layout = layout_of(scope, tokens_span(type));
    g_autofree char *captures = is_closure(variable) ? span_text(tokens_span(type)) : NULL;
    return g_strconcat(layout, captures, NULL);
}

void values_note(const Scope *scope, Item *variable, json_t *record) {
    json_decref(variable->value);
    variable->value = json_incref(record);
    g_free(variable->layout);
    variable->layout = layout_now(scope, variable);
}

static bool can_shape_types(const Scope *scope, const char *name) {
    const GPtrArray *items = scope_find(scope, name);
    FOR_EACH (const Item, item, items)
        if (item->kind == ITEM_TYPE || item->kind == ITEM_MACRO || item->kind == ITEM_CONSTANT)
            return true;
    return false;
}

// Those of the cell's names that a layout could depend on, before the cell or after it. NULL if it
// declares no name at all.
static GPtrArray *shaping_names(const Cell *cell, const Scope *before, const Scope *after) {
    GPtrArray *names = NULL;
    FOR_EACH (const Item, item, cell->items) {
        FOR_EACH (char, name, item->names) {
            names = names ? names : g_ptr_array_new();
            if (can_shape_types(before, name) || can_shape_types(after, name))
                g_ptr_array_add(names, name);
        }
    }
    return names;
}

// A layout spells every name that it depends on, but for those in the variable's own type.
static bool may_depend_on(const Item *variable, const GPtrArray *names) {
    const char *type = json_get_string(variable->value, "type");
    FOR_EACH (const char, name, names)
        if (!*type || strstr(type, name) || strstr(variable->layout, name))
            return true;
    return is_closure(variable);
}

GPtrArray *values_mark_changed(const Notebook *notebook, const Cell *cell, const Scope *staged) {
    GPtrArray *changed = g_ptr_array_new();
    g_autoptr(GPtrArray) names = shaping_names(cell, notebook->scope, staged);
    g_autoptr(GPtrArray) items = names ? scope_laid_out(notebook->scope) : NULL;
    FOR_EACH (Item, item, items) {
        // A closure is judged once the variables that it captures have been declared.
        const Scope *scope = is_closure(item) ? notebook->scope : staged;
        g_autofree char *layout =
            values_has(item) && may_depend_on(item, names) ? layout_now(scope, item) : NULL;
        if (layout && !g_str_equal(layout, item->layout)) {
            item->lost =
                g_strdup_printf("its type changed in %s; declare it again", notebook->label);
            g_ptr_array_add(changed, item);
        }
    }
    return changed;
}

void values_restore(GPtrArray *changed) {
    FOR_EACH (Item, item, changed)
        g_clear_pointer(&item->lost, g_free);
}

json_t *values_records(void *notebook) {
    json_t *records = json_array();
    g_autoptr(GPtrArray) items = scope_items(((Notebook *)notebook)->scope);
    FOR_EACH (const Item, item, items)
        if (values_has(item) && item->value)
            json_array_append(records, item->value);
    return records;
}

bool values_is_numbers(const Scope *scope, const Item *variable) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) type = type_of(scope, variable, strings);
    return type->len > 0 && layout_is_numbers(scope, tokens_span(type));
}
