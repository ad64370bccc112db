#include "kernel/source/cell/locals.h"

typedef struct Local {
    Declared declared;
    const Token *end;
    struct Local *hidden; // The one that had the name before.
} Local;

struct Locals {
    const Scope *scope;
    const Item *item;
    const Token *at;
    GArray *blocks, *loops; // The Spans that are open, outermost first.
    GHashTable *class_ends; // Of the blocks that are the bodies of classes.
    GPtrArray *all;
    GHashTable *newest; // From a name to its Local.
};

Locals *locals_new(const Scope *scope, const Item *item) {
    Locals *locals = g_new(Locals, 1);
    *locals = (Locals){scope,
                       item,
                       .blocks = g_array_new(false, false, sizeof(Span)),
                       .loops = g_array_new(false, false, sizeof(Span)),
                       .class_ends = g_hash_table_new(NULL, NULL),
                       .all = g_ptr_array_new_with_free_func(g_free),
                       .newest = g_hash_table_new(g_str_hash, g_str_equal)};
    if (item->declaration.class_body)
        g_hash_table_add(locals->class_ends, (void *)token_skip(item->declaration.class_body));
    return locals;
}

void locals_free(Locals *locals) {
    g_array_unref(locals->blocks);
    g_array_unref(locals->loops);
    g_hash_table_unref(locals->class_ends);
    g_ptr_array_unref(locals->all);
    g_hash_table_unref(locals->newest);
    g_free(locals);
}

static Local *find_local(const Locals *locals, const char *name) {
    Local *local = g_hash_table_lookup(locals->newest, name);
    while (local && local->end <= locals->at)
        local = local->hidden;
    return local;
}

static void add(Locals *locals, Declared declared, const Token *end) {
    if (!declared.name || declared.declarator.parameters)
        return;
    Local local = {declared, end, find_local(locals, declared.name->text)};
    Local *kept = g_memdup2(&local, sizeof local);
    g_ptr_array_add(locals->all, kept);
    g_hash_table_insert(locals->newest, (void *)declared.name->text, kept);
}

static void add_declaration(Locals *locals, const Token *start, const Token *end) {
    KnownNames known = scope_known_names(locals->scope);
    Declaration declaration;
    if (start->kind != TOKEN_NAME || !declaration_parse(start, &known, &declaration))
        return;
    if (declaration.class_body)
        g_hash_table_add(locals->class_ends, (void *)token_skip(declaration.class_body));
    bool is_member = g_hash_table_contains(locals->class_ends, end);
    Declarator each = declaration.first;
    do
        add(locals, (Declared){each.name, declaration.specifiers, each, .is_member = is_member},
            end);
    while (declaration_next_declarator(&known, &each));
}

// If the parentheses are those of a function or a lambda that has a body.
static void add_parameters(Locals *locals, const Token *opener) {
    const Token *after = token_skip(opener);
    if (!token_in(after, "{ const noexcept override mutable -> : __device__"))
        return;
    const Token *body = token_find(after, token_is(after, ":") ? "{ ; ?" : "{ ; (");
    const Token *end = token_is(body, "{") ? token_skip(body) : NULL;
    Declaration each;
    for (Span rest = span_inside(opener); end && declaration_next_parameter(&rest, &each);)
        if (each.has_type)
            add(locals,
                (Declared){each.first.name, each.specifiers, each.first, .is_parameter = true},
                end);
}

static const Token *skip_statement(const Token *token) {
    for (int open_ifs = 0;; open_ifs--, token++) {
        while (token->kind == TOKEN_DIRECTIVE || token_in(token, "for while if do")) {
            open_ifs += token_is(token, "if");
            token += token_is(token + 1, "constexpr");
            token = token_is(token + 1, "(") ? token_skip(token + 1) : token + 1;
        }
        token = token_is(token, "{") ? token_skip(token) : token_skip_past_semicolon(token);
        if (open_ifs == 0 || !token_is(token, "else"))
            return token;
    }
}

// Drops those that have ended, and returns the end of the innermost that is left, or NULL.
static const Token *close_spans(GArray *spans, const Token *at) {
    for (; spans->len > 0; spans->len--)
        if (g_array_index(spans, Span, spans->len - 1).end > at)
            return g_array_index(spans, Span, spans->len - 1).end;
    return NULL;
}

void locals_step(Locals *locals, const Token *token) {
    locals->at = token;
    const Token *block_end = close_spans(locals->blocks, token);
    close_spans(locals->loops, token);
    if (token_is(token, "{")) {
        Span block = {token, token_skip(token)};
        g_array_append_val(locals->blocks, block);
    } else if (token_in(token, "for while do")) {
        Span loop = {token, skip_statement(token)};
        g_array_append_val(locals->loops, loop);
        if (token_is(token, "for") && token_is(token + 1, "("))
            add_declaration(locals, token + 2, loop.end);
    } else if (token_is(token, "(") && token > item_span(locals->item).begin) {
        if (!token_is_keyword(token - 1))
            add_parameters(locals, token);
    } else if (block_end && (token_in(token - 1, "; { }") || token[-1].kind == TOKEN_DIRECTIVE)) {
        add_declaration(locals, token, block_end);
    }
}

Declared locals_find(const Locals *locals, const Token *name) {
    if (name->kind != TOKEN_NAME)
        return (Declared){0};
    const Local *local = find_local(locals, name->text);
    if (local)
        return local->declared;
    // In a method, the name may be that of a member which the walk has not met.
    bool is_method = locals->item->kind == ITEM_TYPE || locals->item->declaration.first.owner;
    const GPtrArray *namesakes = is_method ? NULL : scope_find(locals->scope, name->text);
    const Item *item = namesakes && namesakes->len == 1 ? namesakes->pdata[0] : NULL;
    if (!item || item->position > locals->item->position || item->kind == ITEM_TYPE ||
        !item->declaration.first.name || item->declaration.first.parameters ||
        !token_is(item->declaration.first.name, name->text))
        return (Declared){0};
    const Declaration *declaration = &item->declaration;
    return (Declared){declaration->first.name, declaration->specifiers, declaration->first,
                      .item = item};
}

Span locals_loop_after(const Locals *locals, const Token *token) {
    for (guint i = 0; i < locals->loops->len; i++)
        if (g_array_index(locals->loops, Span, i).begin > token)
            return g_array_index(locals->loops, Span, i);
    return (Span){0};
}
