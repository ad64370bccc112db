#include "kernel/source/cell/expansion.h"

#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/nesting.h"

typedef struct {
    Macros notebook;
    GHashTable *own; // From a name to the cell's Macro so far, or to NULL after an #undef.
} Definitions;

static const Macro *find_macro(const void *context, const char *name) {
    const Definitions *definitions = context;
    void *macro = NULL;
    if (g_hash_table_lookup_extended(definitions->own, name, NULL, &macro))
        return macro;
    return definitions->notebook.find(definitions->notebook.context, name);
}

static void note_directive(Definitions *definitions, Strings *strings, const Token *directive) {
    g_autoptr(Tokens) inside = lex_inside(strings, directive);
    if (inside->len > 1)
        g_hash_table_replace(definitions->own, (void *)g_array_index(inside, Token, 1).text,
                             macro_parse(strings, directive));
}

Tokens *expansion_reveal_shapes(const Scope *scope, Strings *strings, Span span,
                                Mentions *consulted) {
    g_autoptr(GHashTable) own =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)macro_free);
    Definitions definitions = {scope_macros(scope, strings), own};
    Macros macros = {find_macro, &definitions, strings};
    Tokens *out = tokens_new();
    Nesting nesting = {0};
    int spent = 0;
    const Token *counted = span.begin;
    for (const Token *token = span.begin, *end = NULL; token < span.end; token = end) {
        guint start = out->len;
        const Macro *macro = macros_invoked(&macros, token, &end);
        bool at_start =
            nesting.depth == 0 && (!nesting.in_piece || token_in(token - 1, "static inline >"));
        bool is_expanded = macro && macros_hide_shape(&macros, token, at_start) &&
                           macros_expand_shape(&macros, token, &spent, out);
        // An empty one may come to stand for `__device__`.
        if (is_expanded || (macro && macro->body.begin == macro->body.end && nesting.depth <= 1))
            mentions_add(consulted, token->text, MENTION_FREE);
        if (!is_expanded) {
            tokens_add(out, token);
            end = token + 1;
        }
        if (token_is_directive(token, "define undef"))
            note_directive(&definitions, strings, token);
        if (token < counted)
            continue;
        counted = MAX(end, token_next_counted(token));
        for (guint i = start; i < out->len; i++)
            nesting_step(&nesting, &g_array_index(out, Token, i));
    }
    return out;
}
