#include "kernel/session/assist/completeness.h"

#include <string.h>

#include "kernel/source/cell/array_magic.h"
#include "kernel/source/cell/declaration.h"
#include "kernel/source/cell/lexer.h"

enum { INDENT_COLUMNS = 4, DEEPEST_INDENT = 32 };

static json_t *verdict(const char *status) {
    return json_pack("{s:s}", "status", status);
}

static json_t *incomplete(int depth) {
    g_autofree char *indent = g_strnfill(MIN(depth, DEEPEST_INDENT) * INDENT_COLUMNS, ' ');
    return json_pack("{s:s, s:s}", "status", "incomplete", "indent", indent);
}

static bool ends_with_blank_line(const char *code) {
    const char *last = strrchr(code, '\n');
    return last && !last[strspn(last, " \t\r\n")];
}

// How many brackets are open, or -1 if one is closed wrongly.
static int open_brackets(Span span) {
    g_autoptr(GString) closers = g_string_new(NULL);
    for (const Token *token = span.begin; token < span.end; token = token_next_counted(token)) {
        if (token_opens(token)) {
            g_string_append_c(closers, strchr("()[]{}", *token->text)[1]);
        } else if (token_closes(token)) {
            if (!closers->len || closers->str[closers->len - 1] != *token->text)
                return -1;
            g_string_truncate(closers, closers->len - 1);
        }
    }
    return (int)closers->len;
}

static bool has_open_conditional(Span span) {
    int depth = 0;
    for (const Token *token = span.begin; token < span.end; token++)
        depth += token_conditional_step(token);
    return depth > 0;
}

// A comment or a raw string can go on in the next line; any other quote ends with its own.
static bool awaits_its_end(const Token *token) {
    const char *quote = token->kind == TOKEN_STRING ? strpbrk(token->text, "\"'") : NULL;
    bool is_one_line = quote && (quote == token->text || quote[-1] != 'R');
    return !is_one_line && lex_is_unclosed(token);
}

static Span last_statement(Span span) {
    const Token *start = span.begin;
    for (const Token *token = span.begin; token < span.end; token = token_skip(token))
        if (token->kind == TOKEN_DIRECTIVE || token->kind == TOKEN_MAGIC || token_in(token, "; {"))
            start = token_skip(token);
    return (Span){start, span.end};
}

// An expression needs no semicolon: it is the cell's result.
static bool is_unfinished(Span statement) {
    const Token *first = statement.begin, *last = statement.end - 1;
    if (first == statement.end || (token_is(last, "?") && (last == first + 1 || !last->spaced)))
        return false;
    if (last->kind == TOKEN_PUNCT && !token_in(last, ") ] ++ --"))
        return true;
    if (token_in(first, "if else for while do switch try template struct class union enum "
                        "namespace typedef using __global__ __device__ __host__"))
        return true;
    Declaration declaration;
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) ended = tokens_new();
    tokens_add_span(ended, statement);
    tokens_add_code(ended, strings, last, ";");
    bool starts_with_type = token_is_builtin_type(first) ||
                            token_in(first, "static inline const") ||
                            (first->kind == TOKEN_NAME && token_is_identifier(first + 1));
    return starts_with_type && declaration_parse(tokens_span(ended).begin, NULL, &declaration) &&
           declaration.first.parameters;
}

static int open_in_array_line(Strings *strings, const Token *token) {
    if (!array_magic_is(token))
        return 0;
    g_autoptr(Tokens) inside = lex_inside(strings, token);
    return open_brackets(tokens_span(inside));
}

json_t *completeness_judge(const char *code) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, "", code);
    Span span = tokens_span(tokens);
    if (span.begin == span.end)
        return verdict("complete");
    int depth = open_brackets(span);
    bool has_ended = ends_with_blank_line(code);
    if (span.begin->kind == TOKEN_MAGIC && g_str_has_prefix(span.begin->text, "%%") &&
        !g_str_has_suffix(span.begin->text, "?"))
        return has_ended && depth <= 0 ? verdict("complete") : incomplete(MAX(depth, 0));
    if (depth < 0)
        return verdict("invalid");
    depth += open_in_array_line(strings, span.end - 1);
    if (depth > 0 || awaits_its_end(span.end - 1) || g_str_has_suffix(code, "\\") ||
        has_open_conditional(span))
        return incomplete(MAX(depth, 0));
    // A blank line gives up on an unfinished statement, so that the compiler can say what it lacks.
    return !has_ended && is_unfinished(last_statement(span)) ? incomplete(0) : verdict("complete");
}
