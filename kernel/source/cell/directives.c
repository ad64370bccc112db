#include "kernel/source/cell/directives.h"

#include <stdlib.h>

#include "kernel/source/cell/inclusion.h"
#include "kernel/source/cell/lexer.h"

static Item *add_line(Builder *builder, ItemKind kind, const Token *directive) {
    Tokens *tokens = tokens_new();
    tokens_add(tokens, directive);
    return cell_add_item(builder->cell, kind, tokens); // No namespace encloses a directive.
}

static void add_macro_event(Builder *builder, const Token *directive, const char *name,
                            bool is_default) {
    Macro *macro = macro_parse(builder->cell->strings, directive);
    Item *item = add_line(builder, macro ? ITEM_MACRO : ITEM_UNDEF, directive);
    item->macro = macro;
    item->is_default = is_default;
    builder_add_name(builder, item->names, name);
    builder_define(builder, item);

    GPtrArray *history = g_hash_table_lookup(builder->cell->macro_history, name);
    if (!history)
        g_hash_table_insert(builder->cell->macro_history, (void *)name,
                            history = g_ptr_array_new());
    g_ptr_array_add(history, item);
}

// An include or a pragma. Its text is its name, so that running it again adds nothing.
static void add_lasting_line(Builder *builder, ItemKind kind, const Token *directive) {
    g_autofree char *header = kind == ITEM_INCLUDE ? inclusion_header_name(directive) : NULL;
    g_autofree char *name = header ? g_strdup_printf("<%s>", header) : g_strdup(directive->text);
    Item *item = add_line(builder, kind, directive);
    builder_add_name(builder, item->names, name);
    builder_add_name(builder, item->owners, OWNER_EVERYTHING);
    builder_define(builder, item);
}

// Items are emitted apart from their neighbours, so each class takes its packing with it.
static void change_packing(GArray *packings, Span arguments) {
    int value = g_array_index(packings, int, packings->len - 1);
    if (span_has(arguments, "push"))
        g_array_append_val(packings, value);
    else if (span_has(arguments, "pop") && packings->len > 1)
        g_array_set_size(packings, packings->len - 1);
    if (arguments.begin == arguments.end || arguments.end[-1].kind == TOKEN_NUMBER)
        g_array_index(packings, int, packings->len - 1) =
            (int)strtol(arguments.end[-1].text, NULL, 0);
}

void directives_add(Builder *builder, const Token *directive, GHashTable *defaults) {
    g_autoptr(Tokens) inside = lex_inside(builder->cell->strings, directive);
    const Token *word = tokens_span(inside).begin, *subject = token_skip(word);
    bool is_unclosed = subject->kind == TOKEN_NAME && token_is(subject + 1, "(") &&
                       !subject[1].spaced && !token_is(token_skip(subject + 1) - 1, ")");
    if (token_in(word, "define undef") && subject->kind == TOKEN_NAME && !is_unclosed)
        add_macro_event(builder, directive, subject->text,
                        g_hash_table_contains(defaults, subject->text));
    else if (token_is(word, "include"))
        add_lasting_line(builder, ITEM_INCLUDE, directive);
    else if (token_is(word, "pragma") && token_is(subject, "pack") && token_is(subject + 1, "("))
        change_packing(builder->packings, span_inside(subject + 1));
    else if (token_is(word, "pragma") && token_in(subject, "GCC nv_diag_suppress nv_diag_default"))
        add_lasting_line(builder, ITEM_USING, directive);
    else if (!token_is(word, "line"))
        add_line(builder, ITEM_CHECK, directive);
}
