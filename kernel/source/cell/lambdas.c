#include "kernel/source/cell/lambdas.h"

#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/mentions.h"

static bool starts_lambda(Span span, const Token *token) {
    if (!token_is(token, "[") || token_is(token + 1, "[") ||
        !token_in(token_skip(token), "( { __host__ __device__"))
        return false;
    return token == span.begin || token_is(token - 1, "return") ||
           (token[-1].kind == TOKEN_PUNCT && !token_in(token - 1, ") ] > *"));
}

bool lambdas_occur(Span span) {
    for (const Token *token = span.begin; token < span.end; token++)
        if (starts_lambda(span, token))
            return true;
    return false;
}

static bool is_marked(const Token *bracket, const char *space) {
    const Token *mark = token_skip(bracket);
    return token_is(mark, space) ||
           (token_in(mark, "__host__ __device__") && token_is(mark + 1, space));
}

bool lambdas_run_on_device(Span span) {
    for (const Token *token = span.begin; token < span.end; token++)
        if (starts_lambda(span, token) && is_marked(token, "__device__"))
            return true;
    return false;
}

static const Item *find_variable(const Builder *builder, const Mentions *around, const char *name) {
    const Item *item = scope_find_kind(builder->scope, name, ITEM_VARIABLE, SIDE_HOST);
    if (!item)
        item = scope_find_kind(builder->scope, name, ITEM_CONSTANT, SIDE_HOST);
    return mentions_of(around, name) & MENTION_BOUND ? NULL : item;
}

// An init-capture would turn an array into a pointer, so arrays stay globals.
static bool can_copy(const Item *item) {
    return item->kind == ITEM_VARIABLE && !token_is(item->declaration.first.qualified.end, "[");
}

static void add_capture(Tokens *out, Strings *strings, const Token *at, Span capture) {
    if (!token_is(tokens_span(out).end - 1, "["))
        tokens_add_code(out, strings, at, ",");
    tokens_add_span(out, capture);
}

static void add_copy(Tokens *out, Strings *strings, const Token *at, const char *name) {
    add_capture(out, strings, at, (Span){0});
    tokens_add_code(out, strings, at, "%s = %s", name, name);
}

static void add_implied_copies(const Builder *builder, const Mentions *around, const Token *bracket,
                               Tokens *out) {
    const Token *body = token_find(token_skip(bracket), "{");
    g_autoptr(Mentions) inside = mentions_new();
    mentions_scan(inside, (Span){body, token_skip(body)});
    FOR_EACH (const char, name, inside->names) {
        const Item *item = find_variable(builder, around, name);
        if (item && can_copy(item) && mentions_of(inside, name) & MENTION_FREE &&
            !span_has(span_inside(bracket), name))
            add_copy(out, builder->cell->strings, bracket, name);
    }
}

static void rewrite_captures(const Builder *builder, const Mentions *around, const Token *bracket,
                             Tokens *out) {
    Strings *strings = builder->cell->strings;
    Span list = span_inside(bracket);
    tokens_add(out, bracket);
    for (const Token *token = list.begin, *end = NULL; token < list.end; token = end + 1) {
        end = token_find(token, ",");
        const Token *name = token + token_is(token, "&");
        const Item *item = name + 1 == end ? find_variable(builder, around, name->text) : NULL;
        if (!item)
            add_capture(out, strings, token, (Span){token, end});
        else if (name == token && can_copy(item))
            add_copy(out, strings, token, name->text);
    }
    if (token_is(list.begin, "="))
        add_implied_copies(builder, around, bracket, out);
    tokens_add(out, list.end);
}

// nvcc allows no init-capture in a lambda for both sides, so that one captures local copies, which
// a block around it makes. Returns its last token.
static const Token *add_with_local_copies(const Builder *builder, const Mentions *around,
                                          const Token *bracket, Tokens *out) {
    Strings *strings = builder->cell->strings;
    Span lambda = {bracket, token_skip(token_find(token_skip(bracket), "{"))};
    g_autoptr(Mentions) inside = mentions_new();
    mentions_scan(inside, (Span){token_skip(bracket), lambda.end});
    tokens_add_code(out, strings, bracket, "({");
    FOR_EACH (const char, name, inside->names) {
        const Item *item = find_variable(builder, around, name);
        if (item && can_copy(item) && mentions_of(inside, name) & MENTION_FREE)
            tokens_add_code(out, strings, bracket, "auto &icuda_%s_ = %s; auto %s = icuda_%s_;",
                            name, name, name, name);
    }
    tokens_add_span(out, lambda);
    tokens_add_code(out, strings, lambda.end - 1, "; })");
    return lambda.end - 1;
}

void lambdas_capture_variables(const Builder *builder, Span span, Tokens *out) {
    if (!lambdas_occur(span)) {
        tokens_add_span(out, span);
        return;
    }
    g_autoptr(Mentions) around = mentions_new();
    mentions_scan(around, span);
    for (const Token *token = span.begin; token < span.end; token++) {
        if (starts_lambda(span, token) && is_marked(token, "__host__") &&
            is_marked(token, "__device__") && !token_is(token + 1, "]")) {
            token = add_with_local_copies(builder, around, token, out);
        } else if (starts_lambda(span, token)) {
            rewrite_captures(builder, around, token, out);
            token = span_inside(token).end;
        } else {
            tokens_add(out, token);
        }
    }
}
