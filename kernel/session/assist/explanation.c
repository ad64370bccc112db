#include "kernel/session/assist/explanation.h"

#include <string.h>

#include "kernel/magics/manual.h"
#include "kernel/notebook/kernels.h"
#include "kernel/notebook/run.h"
#include "kernel/notebook/values.h"
#include "kernel/source/cell/lexer.h"
#include "runtime/shared/json.h"

static char *explain_magic(const char *name) {
    const ManualForm *form = manual_find(name);
    return form ? manual_plain_text(form->entry) : NULL;
}

// As it was typed, unless a macro or a magic made it.
static char *source_of(const Notebook *notebook, Span span) {
    const Token *first = span.begin, *last = span.end - 1;
    const char *text = json_get_string(notebook->sources, first->label);
    bool is_typed = first->offset <= last->offset && last->offset < strlen(text) &&
                    g_str_has_prefix(text + first->offset, first->text) &&
                    g_str_has_prefix(text + last->offset, last->text);
    return is_typed
               ? g_strndup(text + first->offset, last->offset + strlen(last->text) - first->offset)
               : span_text(span);
}

static void add_resources(const Request *request, const char *name, GString *out) {
    Error err = {0};
    json_auto_t *kernel = kernels_find(request, name, &err);
    if (kernel)
        g_string_append_printf(
            out, "%d registers; %d bytes shared, %d local, %d spilled\n",
            (int)json_get_int(kernel, "registers"), (int)json_get_int(kernel, "shared_bytes"),
            (int)json_get_int(kernel, "stack_bytes"), (int)json_get_int(kernel, "spill_bytes"));
    error_clear(&err);
}

// The summary is what a cell of the name alone shows.
static void add_summary(const Request *request, const char *name, GString *out) {
    if (scope_find_kind(request->notebook->scope, name, ITEM_MACRO, SIDE_BOTH))
        return; // It could expand to any code.
    Error err = {0};
    json_auto_t *bundle = NULL;
    Request asking = *request;
    asking.result = &bundle;
    g_autoptr(Cell) cell = cell_new(++request->notebook->serial);
    g_autoptr(Tokens) tokens = lex_cell(cell->strings, request->label, name);
    if (run_code(&asking, cell, tokens_span(tokens), &err))
        g_string_append_printf(out, "%s\n",
                               json_get_string(json_object_get(bundle, "data"), "text/plain"));
    error_clear(&err);
}

static void add_item(const Request *request, const Item *item, GString *out) {
    g_autofree char *name = item_full_name(item), *place = item_place(item);
    Span span = item_span(item);
    if (item->value) {
        g_string_append_printf(out, "%s: %s\n", name, item_type(item));
    } else if (item->kind == ITEM_FUNCTION) {
        g_autofree char *signature = span_text((Span){span.begin, item->declaration.first.all.end});
        g_string_append_printf(out, "%s\n", signature);
    }
    if (item->lost)
        g_string_append_printf(out, "lost: %s\n", item->lost);
    else if (item->is_kernel)
        add_resources(request, name, out);
    else if (item->is_array && values_has(item))
        add_summary(request, name, out);
    g_string_append_printf(out, "defined at %s\n\n", place);
    if (!item->is_array && !item->value) {
        g_autofree char *source = source_of(request->notebook, span);
        g_string_append_printf(out, "%s\n\n", source);
    }
}

char *explanation_of(const Request *request, Reference *reference, const char *name) {
    if (*name == '%' || *name == '!')
        return explain_magic(name);
    const char *colon = strrchr(name, ':'), *own = colon ? colon + 1 : name;
    g_autofree char *path = g_strndup(name, (size_t)(own - name));
    g_autoptr(GPtrArray) items = g_ptr_array_new(); // A summary's cell may move the scope's own.
    FOR_EACH (Item, item, scope_find(request->notebook->scope, own))
        if (item->kind != ITEM_UNDEF && g_str_has_suffix(item->enclosure.path, path))
            g_ptr_array_add(items, item);
    if (items->len == 0) {
        reference_include_all(reference, request->notebook->scope);
        const ReferenceEntry *entry = g_hash_table_lookup(reference_entries(reference), name);
        return entry ? reference_describe(entry) : NULL;
    }
    GString *out = g_string_new(NULL);
    FOR_EACH (const Item, item, items)
        add_item(request, item, out);
    return g_strchomp(g_string_free(out, false));
}

// The name before the brackets that are open after `token`, or NULL.
static const Token *callee_around(const Token *begin, const Token *token) {
    for (int depth = 0; token > begin && !token_in(token, "; {"); token--) {
        depth += token_is(token, ")") - token_is(token, "(");
        if (depth < 0 && token[-1].kind == TOKEN_NAME)
            return token - 1;
        if (depth <= 0 && token_is(token, "<") && token_is(token + 1, "<") &&
            token_is(token + 2, "<"))
            return token - 1;
        depth = MAX(depth, 0);
    }
    return NULL;
}

// The last token that starts before the cursor, or a name that starts at it.
static const Token *token_at(Span span, size_t cursor) {
    const Token *found = NULL;
    for (const Token *token = span.begin; token < span.end; token++)
        if (token->offset < cursor ||
            (token->offset == cursor && (token->kind == TOKEN_NAME || token->kind == TOKEN_MAGIC)))
            found = token;
    return found;
}

static char *explain_code(const Request *request, Reference *reference, Span span, size_t cursor) {
    const Token *token = token_at(span, cursor);
    if (!token)
        return NULL;
    bool is_member = token > span.begin && token_in(token - 1, ". ->");
    char *text = token->kind == TOKEN_NAME && !is_member
                     ? explanation_of(request, reference, token->text)
                     : NULL;
    const Token *callee = text ? NULL : callee_around(span.begin, token);
    return callee ? explanation_of(request, reference, callee->text) : text;
}

char *explanation_at(const Request *request, Reference *reference, const char *code,
                     size_t cursor) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, "", code);
    const Token *line = token_at(tokens_span(tokens), cursor);
    if (!line || line->kind != TOKEN_MAGIC)
        return explain_code(request, reference, tokens_span(tokens), cursor);
    g_autofree char *name = g_strndup(line->text, magic_name_length(line->text));
    g_autoptr(Tokens) inside = lex_inside(strings, line);
    char *text =
        cursor > line->offset + strlen(name)
            ? explain_code(request, reference, tokens_span(inside), cursor - line->offset - 1)
            : NULL;
    return text ? text : explain_magic(name);
}

char *explanation_asked_by(const char *code) {
    if (!g_regex_match_simple("\\A\\s*+([?]{1,2}%{0,2}[\\w:]++|%{0,2}[\\w:]++ ?[?]{1,2})\\s*+\\z",
                              code, 0, 0))
        return NULL;
    g_auto(GStrv) parts = g_regex_split_simple("[\\s?]+", code, 0, 0);
    return g_strjoinv("", parts);
}
