// The magics about the notebook's names: %who, %arrays, %forget, %free and %reset.
#include <string.h>

#include "kernel/display/inventory_view.h"
#include "kernel/display/table.h"
#include "kernel/magics/magic.h"
#include "kernel/notebook/lifecycle.h"
#include "kernel/source/cell/redefinition.h"
#include "runtime/shared/text.h"

enum { DESCRIPTION_CHARACTERS = 80, SHOWN_NAMES = 1000 };

static const char *kind_of(const Item *item) {
    static const char *const kinds[] = {
        [ITEM_MACRO] = "macro",       [ITEM_TYPE] = "type",
        [ITEM_FUNCTION] = "function", [ITEM_CONSTANT] = "constant",
        [ITEM_VARIABLE] = "variable", [ITEM_DEVICE_VARIABLE] = "device variable",
        [ITEM_VERBATIM] = "variable", [ITEM_INCLUDE] = "include",
        [ITEM_RESULT] = NULL,
    };
    if (item->is_kernel || item->is_array)
        return item->is_kernel ? "kernel" : "array";
    if (item_is_namespace(item))
        return "namespace";
    return kinds[item->kind];
}

static char *describe(const Item *item) {
    const Declaration *declaration = &item->declaration;
    Span span = item_span(item);
    if (item->lost)
        return g_strdup_printf("lost: %s", item->lost);
    if (item->value)
        return g_strdup(item_holds_lambda(item) ? "a lambda" : item_type(item));
    if (item->kind == ITEM_FUNCTION)
        span.end = declaration->first.all.end;
    else if (declaration->class_body)
        span.end = declaration->class_body;
    else if (token_is(span.end - 1, ";"))
        span.end--;
    g_autofree char *text = span_text(span);
    g_autofree char *valid = g_utf8_make_valid(g_strdelimit(text, "\\\n", ' '), -1);
    return g_utf8_strlen(valid, -1) > DESCRIPTION_CHARACTERS
               ? g_utf8_substring(valid, 0, DESCRIPTION_CHARACTERS)
               : g_steal_pointer(&valid);
}

bool magic_who(const Invocation *call, Error *err) {
    (void)err;
    g_autoptr(GPtrArray) items = scope_items(call->request->notebook->scope);
    Table *table = table_new((const char *const[]){"name", "kind", "declaration", "where", NULL});
    bool is_empty = true;
    FOR_EACH (const Item, item, items) {
        if (!kind_of(item) || text_kernel_is_ours(item_name(item)) ||
            (!item->is_kernel && g_str_has_prefix(item_name(item), "icuda_")))
            continue;
        g_autofree char *description = describe(item), *place = item_place(item);
        table_cell(table, "%s%s", item->enclosure.path, item_name(item));
        table_cell(table, "%s", kind_of(item));
        table_cell(table, "%s", description);
        table_cell(table, "%s", place);
        is_empty = false;
    }
    table_limit(table, SHOWN_NAMES);
    if (is_empty)
        table_note(table, "The notebook has no definitions or variables.");
    frontend_display(&call->request->frontend, table_finish(table));
    return true;
}

bool magic_arrays(const Invocation *call, Error *err) {
    g_auto(Answer) answer = {0};
    if (!request_ask(call->request, &(Ask){.kind = ASK_ARRAYS}, &answer, err))
        return false;
    frontend_display(&call->request->frontend, inventory_view_arrays(&answer.arrays));
    return true;
}

// Commas part them as spaces do.
static char **list_names(const Invocation *call) {
    g_autofree char *line = g_strjoinv(" ", call->words);
    return g_regex_split_simple(" +", g_strstrip(g_strdelimit(line, ",", ' ')), G_REGEX_RAW, 0);
}

// `given` maps each name to whether it has been found. Takes `name`.
static bool mark_found(GHashTable *given, char *name) {
    g_autofree char *owned = name;
    void *key;
    if (!g_hash_table_lookup_extended(given, owned, &key, NULL))
        return false;
    g_hash_table_insert(given, key, GINT_TO_POINTER(true));
    return true;
}

// A namespace's name means all that is in it too.
static bool is_given(const Item *item, GHashTable *given) {
    const char *path = item->enclosure.path;
    bool is_meant = false;
    for (const char *end = path; (end = strstr(end, "::")); end += 2)
        is_meant |= mark_found(given, g_strndup(path, (size_t)(end - path)));
    FOR_EACH (const char, name, item->names)
        is_meant |= mark_found(given, g_strconcat(path, name, NULL));
    return is_meant;
}

static GPtrArray *find_named(const Scope *scope, char **names, Error *err) {
    g_autoptr(GHashTable) given = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **name = names; *name; name++)
        g_hash_table_insert(given, *name, GINT_TO_POINTER(false));
    g_autoptr(GPtrArray) items = scope_items(scope), found = g_ptr_array_new();
    FOR_EACH (Item, item, items)
        if (is_given(item, given))
            g_ptr_array_add(found, item);
    for (char **name = names; *name; name++) {
        if (!g_hash_table_lookup(given, *name)) {
            error_set(err, ERROR_USAGE, "%%forget: the notebook has no %s; see %%who", *name);
            return NULL;
        }
    }
    return g_steal_pointer(&found);
}

bool magic_forget(const Invocation *call, Error *err) {
    Scope *scope = call->request->notebook->scope;
    g_auto(GStrv) given = list_names(call);
    g_autoptr(GPtrArray) found = find_named(scope, given, err);
    if (!found)
        return false;

    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func((GDestroyNotify)cell_unref);
    FOR_EACH (Item, item, found) {
        g_ptr_array_add(cells, cell_ref(item->cell)); // A class may take a later one with it.
        g_ptr_array_add(names, item_full_name(item));
    }
    FOR_EACH (Item, item, found)
        redefinition_remove(scope, item);
    call->request->notebook->edition++;
    return request_ask(call->request, &(Ask){ASK_FORGET, .forget.names = LIST_OF_POINTERS(names)},
                       NULL, err);
}

bool magic_free(const Invocation *call, Error *err) {
    g_auto(GStrv) given = list_names(call);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    bool unnamed = false;
    for (char **word = given; *word; word++) {
        if (g_str_equal(*word, "--unnamed"))
            unnamed = true;
        else
            g_ptr_array_add(names, *word);
    }
    return request_ask(call->request, &(Ask){ASK_FREE, .free = {LIST_OF_POINTERS(names), unnamed}},
                       NULL, err);
}

bool magic_reset(const Invocation *call, Error *err) {
    if (call->word_count > 0 && !g_str_equal(call->words[0], "-f")) // IPython's habit.
        return error_set(err, ERROR_USAGE, "%%reset takes no arguments");
    lifecycle_reset(call->request->notebook);
    return true;
}
