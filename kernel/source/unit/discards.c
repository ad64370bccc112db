#include "kernel/source/unit/discards.h"

#include "kernel/source/cell/lexer.h"
#include "runtime/shared/nvidia_libraries.h"

// A macro need not be an expression, and the runtime keeps its own errors for the cell's end.
static bool may_return_status(const Scope *scope, const char *name) {
    if (scope_find_kind(scope, name, ITEM_MACRO, SIDE_HOST))
        return false;
    return scope_find_kind(scope, name, ITEM_FUNCTION, SIDE_HOST) ||
           (nvidia_library_of(name) && !g_str_has_prefix(name, "cuda"));
}

static bool is_lone_call(const Token *token) {
    return token_is_identifier(token) && token_is(token + 1, "(") &&
           token_is(token_skip(token + 1), ";");
}

// Where a statement can next start, after the one or the part of one that starts at `token`.
static const Token *next_start(const Token *token) {
    if (token->kind == TOKEN_DIRECTIVE || token_in(token, "{ } ; else do try"))
        return token + 1;
    if (token_in(token, "if for while switch catch ICUDA_TIMEIT"))
        return token_skip(token + 1 + token_is(token + 1, "constexpr"));
    const Token *end = token_find(token, token_in(token, "case default") ? ":" : ";");
    return MAX(end + token_is(end, ":"), token + 1);
}

Tokens *discards_watch(const Reach *reach, Span statements) {
    Tokens *out = tokens_new();
    for (const Token *token = statements.begin, *next; token < statements.end; token = next) {
        if (is_lone_call(token) && may_return_status(reach->scope, token->text))
            tokens_add_code(out, reach->strings, token, "icuda::Discard{\"%s\"},", token->text);
        next = next_start(token);
        tokens_add_span(out, (Span){token, MIN(next, statements.end)});
    }
    return out;
}
