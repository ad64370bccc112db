#include "kernel/magics/export/export_text.h"

#include <string.h>

#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/uses.h"
#include "runtime/shared/text.h"

void export_text_line(ExportText *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    g_string_append_printf(text->out, "%s%s\n", *line && *line != '#' ? text->indent : "", line);
}

void export_text_guarded(ExportText *text, const Item *item, const char *code) {
    Side sides = item_span(item).begin->sides;
    if (sides != SIDE_BOTH)
        export_text_line(text, "#if%sdef __CUDA_ARCH__", sides == SIDE_HOST ? "n" : "");
    export_text_line(text, "%s", code);
    if (sides != SIDE_BOTH)
        export_text_line(text, "#endif");
}

void export_text_definition(ExportText *text, const Item *item, const char *code) {
    export_text_guarded(text, item,
                        strings_printf(text->strings, "%s%s%s", item->enclosure.opening, code,
                                       item->enclosure.closing));
    if (strchr(code, '\n') || item->kind == ITEM_FUNCTION)
        export_text_line(text, "%s", "");
}

// Undefines the macros of this name that are not in `wanted`.
static void undefine(ExportText *text, const char *name, GPtrArray *wanted, Side sides) {
    for (guint i = text->macros->len; i > 0; i--) {
        Item *macro = text->macros->pdata[i - 1];
        if (!g_str_equal(item_name(macro), name) || !(macro->sides & sides) ||
            (wanted && g_ptr_array_find(wanted, macro, NULL)))
            continue;
        g_autofree char *line = g_strconcat("#undef ", name, NULL);
        export_text_guarded(text, macro, line);
        g_ptr_array_remove_index(text->macros, i - 1);
    }
}

void export_text_define(ExportText *text, Item *macro) {
    if (g_ptr_array_find(text->macros, macro, NULL))
        return;
    undefine(text, item_name(macro), NULL, macro->sides);
    export_text_guarded(text, macro, item_span(macro).begin->text);
    g_ptr_array_add(text->macros, macro);
}

void export_text_prepare(ExportText *text, const Item *item) {
    for (Side side = SIDE_HOST; side <= SIDE_DEVICE; side++) {
        g_autoptr(Uses) uses =
            uses_find(text->request->notebook->scope, item, item_span(item), side);
        FOR_EACH (const char, name, uses->mentions->names)
            undefine(text, name, uses->macros, side);
        FOR_EACH (Item, macro, uses->macros)
            export_text_define(text, macro);
    }
}

// What was typed between two tokens, or NULL if they were not typed next to each other.
static char *typed_gap(const ExportText *text, const Token *before, const Token *token) {
    const json_t *json = json_object_get(text->request->notebook->sources, token->label);
    const char *source = json_string_value(json);
    size_t start = before->offset + strlen(before->text);
    if (before->label != token->label || start > token->offset ||
        token->offset >= json_string_length(json) ||
        strncmp(source + before->offset, before->text, strlen(before->text)) != 0 ||
        strncmp(source + token->offset, token->text, strlen(token->text)) != 0)
        return NULL;
    g_autofree char *gap = g_strndup(source + start, token->offset - start);
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) inside = lex_source(strings, "", gap);
    return inside->len == 0 && g_str_is_ascii(gap) ? g_steal_pointer(&gap) : NULL;
}

static const char *plain_gap(const Token *before, const Token *token) {
    if (before->kind == TOKEN_DIRECTIVE || token->kind == TOKEN_DIRECTIVE ||
        before->line < token->line)
        return "\n";
    if (token_in(token, ", ; ) ]") || token_in(before, "( ["))
        return "";
    bool would_merge = (before->kind == TOKEN_PUNCT) == (token->kind == TOKEN_PUNCT) &&
                       !token_in(before, "< > ) ]") && !token_in(token, "( {");
    return token->spaced || would_merge ? " " : "";
}

static void add_gap(const ExportText *text, GString *out, const Token *token) {
    g_autofree char *typed = typed_gap(text, token - 1, token);
    for (const char *at = typed ? typed : plain_gap(token - 1, token); *at; at++) {
        g_string_append_c(out, *at);
        if (*at == '\n')
            g_string_append(out, text->indent);
    }
}

// A magic's line becomes a statement that says what stood there.
static void add_magic(GString *out, const Token *magic) {
    g_autoptr(GRegex) chooses = g_regex_new("^%device\\s+(\\d+)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(chooses, magic->text, 0, &match)) {
        g_autofree char *device = g_match_info_fetch(match, 1);
        g_string_append_printf(out, "cudaSetDevice(%s);", device);
        return;
    }
    if (g_str_has_prefix(magic->text, "%seed")) {
        guint64 seed = g_ascii_strtoull(magic->text + strcspn(magic->text, "0123456789"), NULL, 10);
        g_string_append_printf(out, "notebook::random_key = {%" G_GUINT64_FORMAT "U, 0};", seed);
        return;
    }
    g_autoptr(GString) line = g_string_new(magic->text);
    g_string_replace(line, "\\\n", " ", 0);
    g_string_replace(line, "*/", "* /", 0);
    g_string_append_printf(out, "{ /* %s */ }", line->str);
}

// The kernel's own names are reserved in a cell, and an export may be pasted into one.
static void add_token(GString *out, const Item *item, const Token *token) {
    if (token->kind == TOKEN_MAGIC) {
        add_magic(out, token);
    } else if (token_is(token, "icuda") && token_is(token + 1, "::")) {
        g_string_append(out, "notebook");
    } else if (text_kernel_is_ours(token->text)) {
        g_string_append_printf(out, "fill_%u_%s%s", item->cell->serial,
                               token->text + strlen(TEXT_INITIALISER_PREFIX),
                               item->is_kernel ? "" : "<<<nb_fill.blocks(), 256>>>");
    } else if (g_str_has_prefix(token->text, "icuda_")) {
        g_string_append_printf(out, "nb_%s", token->text + strlen("icuda_"));
    } else {
        g_string_append(out, token->text);
    }
}

const char *export_text_of(const ExportText *text, const Item *item, Span span) {
    g_autoptr(GString) out = g_string_new(NULL);
    for (const Token *token = span.begin; token < span.end; token++) {
        if (token > span.begin)
            add_gap(text, out, token);
        if (token_is(token, "ICUDA_AS_PUSHED")) { // add_token gives the kernel its configuration.
            add_token(out, item, token + 2);
            token = token_skip(token + 1) - 1;
        } else if (token_in(token, "ICUDA_MAGIC ICUDA_TIMEIT")) {
            g_autofree char *line = g_strcompress(token[2].text + 1);
            line[strlen(line) - 1] = '\0';
            add_magic(out, &(Token){.text = line});
            const Token *after = token_skip(token + 1);
            token = (token_is(token, "ICUDA_TIMEIT") ? token_skip(after) + 1 : after) - 1;
        } else {
            add_token(out, item, token);
        }
    }
    return strings_copy(text->strings, out->str, -1);
}
