#include "kernel/source/cell/nesting.h"

#include <string.h>

#include "kernel/source/cell/lexer.h"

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

typedef bool Flaw(Span span, const Token *token);

// Text under a conditional that is still undecided may be prose, with apostrophes in it.
static bool check_for(Flaw *is_flawed, Span span, const char *problem, Error *err) {
    int conditionals = 0;
    for (const Token *token = span.begin; token < span.end; token++) {
        conditionals += token_conditional_step(token);
        if (conditionals == 0 && is_flawed(span, token))
            return error_set(err, ERROR_COMPILE, "%s:%d: this %s\n  %s:%d", token->label,
                             token->line, problem, token->label, token->line);
    }
    return true;
}

static bool is_open_comment(Span span G_GNUC_UNUSED, const Token *token) {
    return token->kind == TOKEN_PUNCT && lex_is_unclosed(token);
}

static bool is_open_quote(Span span G_GNUC_UNUSED, const Token *token) {
    return token->kind == TOKEN_STRING && lex_is_unclosed(token);
}

// As in `k<<<1, 1>>(a);`. Of a launch with no `>>` at all, a macro may hold the rest.
static bool is_open_launch(Span span, const Token *token) {
    if (token == span.begin || !token_is_triple(token, "<") || token_is(token - 1, "operator"))
        return false;
    for (token += 3; token < span.end && !token_in(token, "; <"); token = token_skip(token))
        if (token_is(token, ">") && token_is(token + 1, ">"))
            return token_is(token + 2, "(") && token_is(token_skip(token + 2), ";");
    return false;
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

static bool check_brackets(Span span, Error *err) {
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

bool nesting_check(Span span, Error *err) {
    return check_for(is_open_comment, span, "comment is never closed", err) &&
           check_for(is_open_quote, span, "quote is never closed", err) &&
           check_brackets(span, err) && check_for(is_open_launch, span, "<<< has no >>>", err);
}
