#include "kernel/cell/nesting.h"

#include <string.h>

enum { DEPTH_LIMIT = 256 };

void nesting_step(Nesting *nesting, const Token *token) {
    if (token->kind == TOKEN_DIRECTIVE)
        return;
    bool opens_block = nesting->in_block_head && token_is(token, "{");
    if (token_opens(token) && !opens_block)
        nesting->depth++;
    else if (token_closes(token) && nesting->depth > 0)
        nesting->depth--;
    nesting->in_block_head =
        nesting->depth == 0 &&
        (token_is(token, "namespace") || (nesting->after_extern && token->kind == TOKEN_STRING) ||
         (nesting->in_block_head && (token_is_identifier(token) || token_is(token, "::"))));
    nesting->after_extern = token_is(token, "extern");
    nesting->in_piece = nesting->depth > 0 ||
                        !(opens_block || token->kind == TOKEN_MAGIC || token_in(token, "; }"));
}

static bool fail_at(Error *err, ErrorKind kind, const Token *token, const char *problem) {
    return error_set(err, kind, "%s:%d: this '%s' %s\n  %s:%d", token->label, token->line,
                     token->text, problem, token->label, token->line);
}

static bool are_partners(const Token *opener, const Token *closer) {
    return strchr("([{", opener->text[0]) &&
           strchr("()[]{}", opener->text[0])[1] == closer->text[0];
}

static bool fail_as_too_deep(Error *err, const Token *token) {
    return fail_at(err, ERROR_USAGE, token, "is past the limit of 256 nested brackets");
}

bool nesting_check_arguments(Span span, Error *err) {
    int depth = 0;
    for (const Token *token = span.begin; token < span.end; token = token_next_counted(token)) {
        if (depth > 0 || token_is(token, "("))
            depth += token_opens(token) - token_closes(token);
        if (depth > DEPTH_LIMIT)
            return fail_as_too_deep(err, token);
    }
    return true;
}

bool nesting_check(Span span, Error *err) {
    const Token *open[DEPTH_LIMIT];
    int depth = 0;
    for (const Token *token = span.begin; token < span.end; token = token_next_counted(token)) {
        if (!(token->sides & SIDE_HOST))
            continue;
        if (token_opens(token)) {
            if (depth == DEPTH_LIMIT)
                return fail_as_too_deep(err, token);
            open[depth++] = token;
        } else if (token_closes(token)) {
            if (depth == 0)
                return fail_at(err, ERROR_COMPILE, token, "closes nothing");
            if (are_partners(open[--depth], token))
                continue;
            if (token_is(open[depth], "{"))
                return fail_at(err, ERROR_COMPILE, token, "closes nothing");
            return fail_at(err, ERROR_COMPILE, open[depth], "is never closed");
        }
    }
    return depth == 0 || fail_at(err, ERROR_COMPILE, open[depth - 1], "is never closed");
}
