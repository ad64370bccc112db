#include "kernel/notebook/remarks.h"

#include <string.h>

#include "kernel/source/cell/redefinition.h"
#include "kernel/source/cell/slips.h"
#include "kernel/source/cell/spelling.h"
#include "runtime/shared/json.h"

// The assembler and the loader give no line. The last group of each pattern is the token to blame.
static const char *const unplaced[] = {
    "^Entry function '(?:\\w+[ :]+)*(\\w+)",
    "^the device function '(?:\\w+[ :]+)*(\\w+)",
    "^(?:\\w+[ :]+|[^(]*>::)*(\\w+)[^\\n]* is declared but never defined$",
    "^File uses too much global (constant) data",
};

static char *find_culprit(const char *message) {
    for (size_t i = 0; i < G_N_ELEMENTS(unplaced); i++) {
        g_auto(GStrv) parts = g_regex_split_simple(unplaced[i], message, G_REGEX_RAW, 0);
        if (parts[0] && parts[1])
            return g_strdup(g_str_equal(parts[1], "constant") ? "__constant__" : parts[1]);
    }
    return NULL;
}

// With no culprit, it is the inline assembly that holds what the message quotes.
static bool is_to_blame(const Token *token, const char *culprit, const char *message) {
    if (culprit)
        return token_is(token, culprit);
    g_auto(GStrv) quoted = g_strsplit(message, "'", 3);
    const Token *opener = token_in(token, "asm __asm__") ? token_find(token, "(") : NULL;
    g_autofree char *text = opener ? span_text(span_inside(opener)) : NULL;
    return text && (!quoted[0] || !quoted[1] || strstr(text, quoted[1]));
}

void remarks_place_error(const Compilation *compilation, Error *err) {
    if (err->kind != ERROR_COMPILE || !compilation->host || !error_is_bare(err))
        return;
    g_autofree char *culprit = find_culprit(err->message);
    g_autoptr(GPtrArray) parts = reach_all_parts(compilation->host, compilation->device);
    FOR_EACH (const Part, part, parts) {
        Span all = item_span(part->item);
        for (const Token *token = all.begin; token < all.end; token++) {
            if (is_to_blame(token, culprit, err->message)) {
                error_add_line(err, "  %s:%d", token->label, token->line);
                return;
            }
        }
    }
}

// To the device's compiler a host name is merely undefined.
void remarks_explain_device_error(const Scope *scope, Error *err) {
    g_autoptr(GRegex) undefined = g_regex_new("identifier \"(\\w+)\" is undefined", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *message = g_utf8_make_valid(err->message, -1);
    if (!g_regex_match(undefined, message, 0, &match))
        return;
    g_autofree char *name = g_match_info_fetch(match, 1);
    if (scope_find_kind(scope, name, ITEM_VARIABLE, SIDE_HOST))
        error_add_line(err, "%s is a host variable: pass it as an argument, or make it a constant.",
                       name);
    else if (scope_find_kind(scope, name, ITEM_FUNCTION, SIDE_HOST))
        error_add_line(
            err, "%s is a host function: declare it __host__ __device__ to call it here.", name);
}

// The user's own names come first, so that they win a tie.
static GPtrArray *list_known_names(Notebook *notebook, const Compilation *compilation,
                                   const char *typed) {
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GPtrArray) parts = reach_all_parts(compilation->host, compilation->device);
    FOR_EACH (const Part, part, parts) {
        const Mentions *mentions = part->uses->mentions;
        if (!mentions_of(mentions, typed))
            continue;
        FOR_EACH (char, name, mentions->names)
            if (mentions_of(mentions, name) & MENTION_BOUND && !g_str_has_prefix(name, "icuda"))
                g_ptr_array_add(names, name);
    }
    g_autoptr(GPtrArray) items = scope_items(compilation->host->scope);
    FOR_EACH (const Item, item, items)
        if (item_lasts(item))
            g_ptr_array_extend(names, item->names, NULL, NULL);
    if (!strpbrk(typed, G_CSET_a_2_z)) // BLOCK_DIM lacks its #define, and is no slip for blockDim.
        return names;
    if (!notebook->built_ins)
        notebook->built_ins =
            spelling_list_built_ins((const char *const *)notebook->toolkit->include_folders);
    g_ptr_array_extend(names, notebook->built_ins->names, NULL, NULL);
    return names;
}

// The host's compiler makes suggestions of its own, from the names that it sees.
void remarks_suggest_name(Notebook *notebook, const Compilation *compilation, Error *err) {
    if (err->kind != ERROR_COMPILE || !compilation->host)
        return;
    g_autofree char *headline = error_headline(err);
    g_auto(GStrv) parts = g_regex_split_simple(
        "(?|identifier \"(\\w+)\" is undefined|"
        "'(\\w+)' (?:was not declared in this scope|does not name a type|has not been declared))$",
        headline, G_REGEX_RAW, 0);
    if (!parts[0] || !parts[1])
        return;
    g_autoptr(GPtrArray) names = list_known_names(notebook, compilation, parts[1]);
    const char *meant = spelling_find_nearest(names, parts[1]);
    if (meant && !g_str_equal(meant, parts[1]))
        error_reword(err, g_strdup_printf("%s; did you mean %s?%s", headline, meant,
                                          err->message + strlen(headline)));
}

static bool is_about_cell(const Request *request, const Cell *cell, const char *warning) {
    g_autofree char *label = g_strndup(warning, strcspn(warning, ":"));
    return g_str_equal(label, request->label) || json_object_get(cell->headers, label);
}

// Earlier cells have had their warnings, and the two compilers often have the same to say of a
// line.
void remarks_show_warnings(const Request *request, const Compilation *compilation) {
    g_autofree char *all = g_strconcat(json_get_string(compilation->module, "warnings"),
                                       json_get_string(compilation->library, "warnings"), NULL);
    if (!*all)
        return;
    g_auto(GStrv) warnings = g_regex_split_simple("\\n(?! )", all, 0, 0);
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **warning = warnings; *warning; warning++) {
        if (!is_about_cell(request, compilation->host->cell, *warning) ||
            !g_hash_table_add(shown, *warning))
            continue;
        g_autofree char *quoted = notebook_quote_sources(request->notebook, *warning);
        frontend_printf(&request->frontend, STREAM_STDERR, "%s\n", quoted);
    }
}

void remarks_show_slips(const Request *request, const Compilation *compilation) {
    g_autofree char *slips = slips_find(compilation->host->scope, compilation->host->cell);
    g_autofree char *quoted = *slips ? notebook_quote_sources(request->notebook, slips) : NULL;
    if (quoted)
        frontend_printf(&request->frontend, STREAM_STDERR, "%s", quoted);
}

// Edits that did not compile: from a definition's full name to the label of the cell.

void remarks_note_success(Notebook *notebook, const Cell *cell) {
    const GPtrArray *items = json_object_size(notebook->failed_edits) ? cell->items : NULL;
    FOR_EACH (const Item, item, items) {
        g_autofree char *name = item_full_name(item);
        if (!item->is_prototype)
            json_object_del(notebook->failed_edits, name);
    }
}

static bool is_edit(const Scope *scope, const Item *item) {
    bool replaces = false;
    const GPtrArray *namesakes =
        item_lasts(item) && !item_is_step(item) ? scope_find(scope, item_name(item)) : NULL;
    FOR_EACH (const Item, old, namesakes) {
        if (spans_are_alike(item_span(old), item_span(item)))
            return false;
        replaces |= redefinition_replaces(scope, item, old);
    }
    return replaces;
}

void remarks_note_failure(const Request *request, const Cell *cell) {
    FOR_EACH (const Item, item, cell->items) {
        g_autofree char *name = item_full_name(item);
        if (is_edit(request->notebook->scope, item))
            json_object_set_new(request->notebook->failed_edits, name, json_text(request->label));
    }
}

static void name_old_version(const Request *request, const Cell *cell, const Item *item,
                             json_t *named) {
    g_autofree char *name = item_full_name(item);
    const char *edit = json_get_string(request->notebook->failed_edits, name);
    if (!*edit || item->cell == cell || item->is_prototype || json_object_get(named, name))
        return;
    json_object_set_new(named, name, json_true());
    frontend_printf(&request->frontend, STREAM_STDERR,
                    "This uses %s as it is in %s, since its edit in %s did not compile.\n", name,
                    item_label(item), edit);
}

void remarks_name_old_versions(const Request *request, const Compilation *compilation) {
    if (json_object_size(request->notebook->failed_edits) == 0)
        return;
    json_auto_t *named = json_object();
    g_autoptr(GPtrArray) parts = reach_all_parts(compilation->host, compilation->device);
    FOR_EACH (const Part, part, parts) {
        name_old_version(request, compilation->host->cell, part->item, named);
        FOR_EACH (const Item, macro, part->uses->macros)
            name_old_version(request, compilation->host->cell, macro, named);
    }
}
