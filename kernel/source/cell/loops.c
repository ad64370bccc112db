#include "kernel/source/cell/loops.h"

#include "kernel/source/cell/splitter.h"

enum { MOST_VARIABLES = 16 };

typedef struct {
    Span all, head; // The head is what is inside its parentheses.
} Loop;

// The `block.x` that starts at `token`; empty if a variable's name does not stand there.
static Span path_at(const Token *token) {
    if (!token_is_identifier(token) || token_in(token - 1, ". -> ::"))
        return (Span){token, token};
    const Token *end = token + 1;
    while (token_is(end, ".") && token_is_identifier(end + 1))
        end += 2;
    return (Span){token, token_in(end, "( [ -> ::") ? token : end};
}

static bool is_updated(Span path) {
    bool is_shifted = token_in(path.end, "< >") && token_in(path.end + 1, "<= >=");
    return path.begin < path.end && (token_in(path.begin - 1, "++ --") || is_shifted ||
                                     token_in(path.end, "= += -= *= /= %= &= |= ^= ++ --"));
}

static void add(GPtrArray *variables, Span path) {
    g_autofree char *text = span_text(path);
    if (variables->len < MOST_VARIABLES &&
        !g_ptr_array_find_with_equal_func(variables, text, g_str_equal, NULL))
        g_ptr_array_add(variables, g_steal_pointer(&text));
}

static bool updates(Span code, Span path) {
    for (const Token *token = code.begin; token < code.end; token++)
        if (token_is(token, path.begin->text) && is_updated(path_at(token)) &&
            spans_are_alike(path_at(token), path))
            return true;
    return false;
}

// Adds those that `naming` names and `code` updates. Braces may hold names of their own.
static bool add_updated(GPtrArray *variables, Span naming, Span code) {
    bool has_any = false;
    for (const Token *token = naming.begin; token < naming.end;
         token = token_is(token, "{") ? token_skip(token) : token + 1) {
        Span path = path_at(token);
        if (path.begin < path.end && updates(code, path)) {
            add(variables, path);
            has_any = true;
        }
    }
    return has_any;
}

// `colon` follows a name, or the names of a structured binding.
static void add_range_variables(GPtrArray *variables, Span head, const Token *colon) {
    const Token *first =
        token_is(colon - 1, "]") ? token_find_opener(head.begin, colon - 1) : colon - 1;
    for (const Token *name = first; name < colon; name++)
        if (token_is_identifier(name))
            add(variables, (Span){name, name + 1});
}

// A loop such as `while (true)` names nothing, and only the top level's variables are sure to be
// in scope throughout it.
static void add_stepped_globals(GPtrArray *variables, const Scope *scope, Span loop) {
    for (const Token *token = loop.begin + 1; token < loop.end; token++) {
        Span path = path_at(token);
        if (is_updated(path) && !token_is(path.end, "=") &&
            scope_find_kind(scope, token->text, ITEM_VARIABLE, SIDE_HOST))
            add(variables, path);
    }
}

static void add_variables(GPtrArray *variables, const Scope *scope, Loop loop) {
    const Token *semicolon = token_find(loop.head.begin, ";");
    Span rest = {token_is(semicolon, ";") ? semicolon + 1 : loop.head.begin, loop.head.end};
    const Token *mark = token_find(rest.begin, "; : ?");
    if (token_is(loop.all.begin, "for") && token_is(mark, ":"))
        add_range_variables(variables, loop.head, mark);
    else if (!add_updated(variables, rest, rest) && !add_updated(variables, rest, loop.all))
        add_stepped_globals(variables, scope, loop.all);
}

static Loop loop_at(const Builder *builder, const Token *keyword) {
    const Token *word =
        token_is(keyword, "do") ? splitter_skip_statement(keyword + 1, &builder->macros) : keyword;
    if (!token_in(word, "for while") || !token_is(word + 1, "("))
        return (Loop){{keyword, keyword}, {0}};
    return (Loop){{keyword, splitter_skip_statement(keyword, &builder->macros)},
                  span_inside(word + 1)};
}

// Other braces may be a lambda's, which need not capture the variables around it.
static bool opens_block(Span statement, const Token *brace) {
    if (brace == statement.begin || token_in(brace - 1, "; { } : else do try") ||
        brace[-1].kind == TOKEN_DIRECTIVE || brace[-1].kind == TOKEN_MAGIC)
        return true;
    const Token *opener =
        token_is(brace - 1, ")") ? token_find_opener(statement.begin, brace - 1) : statement.begin;
    return opener > statement.begin && token_in(opener - 1, "for while if constexpr switch catch");
}

GPtrArray *loops_variables_at(const Builder *builder, Span statement, const Token *at) {
    GPtrArray *variables = NULL;
    for (const Token *token = statement.begin; token < at; token++) {
        if (token_is(token, "{") && token_skip(token) <= at) {
            token = token_skip(token) - 1;
        } else if (token_is(token, "{") && variables && !opens_block(statement, token)) {
            g_ptr_array_set_size(variables, 0);
        } else if (token_in(token, "for while do")) {
            Loop loop = loop_at(builder, token);
            if (loop.all.end <= at || (loop.head.begin <= at && at < loop.head.end))
                continue;
            variables = variables ? variables : g_ptr_array_new_with_free_func(g_free);
            add_variables(variables, builder->scope, loop);
        }
    }
    return variables;
}
