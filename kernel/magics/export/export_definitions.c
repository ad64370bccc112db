#include "kernel/magics/export/export_definitions.h"

#include "kernel/magics/export/export_plan.h"

static bool is_fill_kernel(const Item *item) {
    return item->is_kernel && !item_lasts(item);
}

static void add_fill_kernels(ExportDefinitions *definitions) {
    g_autoptr(GHashTable) kernels = g_hash_table_new(g_str_hash, g_str_equal);
    const Cell *cell = NULL; // Whose they are.
    FOR_EACH (const Item, step, definitions->steps) {
        if (step->cell != cell) {
            cell = step->cell;
            g_hash_table_remove_all(kernels);
            FOR_EACH (Item, item, cell->items)
                if (is_fill_kernel(item))
                    g_hash_table_insert(kernels, (char *)item_name(item), item);
        }
        Span span = item_span(step);
        for (const Token *token = span.begin; token < span.end; token++)
            if (token->kind == TOKEN_NAME && g_hash_table_contains(kernels, token->text))
                g_ptr_array_add(definitions->items, g_hash_table_lookup(kernels, token->text));
    }
}

static void find_items(ExportDefinitions *definitions) {
    g_autoptr(GPtrArray) items = scope_items(definitions->scope);
    FOR_EACH (Item, item, items) {
        bool is_extern =
            item->kind == ITEM_VERBATIM && item->is_prototype &&
            scope_find_kind(definitions->scope, item_name(item), ITEM_VARIABLE, SIDE_HOST);
        if (item->kind != ITEM_VARIABLE && !is_extern)
            g_ptr_array_add(definitions->items, item);
    }
    items_sort(definitions->items);
    add_fill_kernels(definitions);
    FOR_EACH (Item, item, definitions->items)
        g_hash_table_add(definitions->listed, item);
}

static void make_globals_of(ExportDefinitions *definitions, const Item *user) {
    g_autoptr(GPtrArray) named = export_plan_named_by(definitions->scope, user);
    FOR_EACH (Item, item, named)
        if (item->kind == ITEM_VARIABLE &&
            g_hash_table_insert(definitions->globals, item_full_name(item), item) &&
            item_holds_lambda(item))
            make_globals_of(definitions, item);
}

static void find_globals(ExportDefinitions *definitions) {
    FOR_EACH (const Item, item, definitions->items)
        if (item->kind != ITEM_MACRO && !item->is_kernel)
            make_globals_of(definitions, item);
    FOR_EACH (Item, step, definitions->steps)
        if (step->kind == ITEM_VARIABLE && *step->enclosure.path)
            g_hash_table_insert(definitions->globals, item_full_name(step), step);
    FOR_EACH (Item, step, definitions->steps) {
        Item *global =
            step->kind == ITEM_VARIABLE ? export_definitions_global(definitions, step) : NULL;
        if (global && global != step)
            g_hash_table_add(definitions->redeclared, global);
    }
}

ExportDefinitions export_definitions_find(ExportText *text, const GPtrArray *steps) {
    ExportDefinitions definitions = {
        .text = text,
        .scope = text->request->notebook->scope,
        .steps = steps,
        .items = g_ptr_array_new(),
        .globals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .listed = g_hash_table_new(NULL, NULL),
        .redeclared = g_hash_table_new(NULL, NULL),
        .placed = g_hash_table_new(NULL, NULL),
    };
    find_items(&definitions);
    find_globals(&definitions);
    return definitions;
}

void export_definitions_clear(ExportDefinitions *definitions) {
    g_ptr_array_unref(definitions->items);
    g_hash_table_unref(definitions->globals);
    g_hash_table_unref(definitions->listed);
    g_hash_table_unref(definitions->redeclared);
    g_hash_table_unref(definitions->placed);
}

Item *export_definitions_global(const ExportDefinitions *definitions, const Item *variable) {
    g_autofree char *name = item_full_name(variable);
    return g_hash_table_lookup(definitions->globals, name);
}

bool export_definitions_is_plain(const ExportDefinitions *definitions, const Item *variable) {
    if (item_holds_lambda(variable))
        return true;
    if (g_hash_table_contains(definitions->redeclared, variable))
        return false;
    Span span = {variable->declaration.first.name + 1, item_span(variable).end};
    for (const Token *token = span.begin; token < span.end; token++)
        if (token_is_identifier(token) || token_is(token, "new"))
            return false;
    return true;
}

static void write_definition(ExportDefinitions *definitions, Item *item) {
    export_text_prepare(definitions->text, item);
    const char *code = export_text_of(definitions->text, item, item_span(item));
    if (item->kind == ITEM_VARIABLE && !export_definitions_is_plain(definitions, item)) {
        const char *name = item_name(item);
        code = strings_printf(definitions->text->strings,
                              "notebook::Later<%s> %s_storage;\nauto &%s = %s_storage.value;",
                              item_type(item), name, name, name);
    }
    export_text_definition(definitions->text, item, code);
}

static bool has_placed_prototype(const ExportDefinitions *definitions, const Item *item) {
    const GPtrArray *namesakes = scope_find(definitions->scope, item_name(item));
    FOR_EACH (Item, other, namesakes)
        if (other->is_prototype && g_hash_table_contains(definitions->placed, other))
            return true;
    return false;
}

// Includes and macros are written by other means, and a local variable by main.
static bool belongs_here(const ExportDefinitions *definitions, Item *item) {
    if (item->kind == ITEM_VARIABLE)
        return export_definitions_global(definitions, item);
    return item->kind != ITEM_INCLUDE && item->kind != ITEM_MACRO && item->kind != ITEM_UNDEF &&
           g_hash_table_contains(definitions->listed, item);
}

static bool must_precede(const ExportDefinitions *definitions, const Item *needed,
                         const Item *item) {
    bool is_later = needed->position > item->position;
    bool is_declared =
        has_placed_prototype(definitions, needed) && (needed->kind == ITEM_FUNCTION || is_later);
    bool is_as_typed = needed->cell == item->cell && is_later && needed->kind != ITEM_VARIABLE;
    if (is_declared || is_as_typed || g_str_equal(item_name(needed), item_name(item)))
        return false;
    return needed->kind != ITEM_VARIABLE || item->kind != ITEM_VARIABLE ||
           export_definitions_is_plain(definitions, item);
}

// An edit may have come to need something that was defined after the text that it replaced.
static void place(ExportDefinitions *definitions, Item *item) {
    if (!belongs_here(definitions, item) || !g_hash_table_add(definitions->placed, item))
        return;
    g_autoptr(GPtrArray) named = export_plan_named_by(definitions->scope, item);
    FOR_EACH (Item, needed, named)
        if (must_precede(definitions, needed, item))
            place(definitions, needed);
    write_definition(definitions, item);
}

void export_definitions_write(ExportDefinitions *definitions) {
    FOR_EACH (Item, item, definitions->items) {
        if (item->kind == ITEM_MACRO)
            export_text_define(definitions->text, item);
        place(definitions, item);
    }
    FOR_EACH (const Item, step, definitions->steps)
        if (step->kind == ITEM_VARIABLE && export_definitions_global(definitions, step))
            place(definitions, export_definitions_global(definitions, step));
}
