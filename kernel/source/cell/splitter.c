// piece     = directive | magic | block-open | '}' | alias | assertion | declaration | statement
// statement = loop-pragma* (braces | magic | 'if' parens statement ('else' statement)?
//           | ('for' | 'while' | 'switch') parens statement | 'do' statement 'while' parens ';'
//           | 'try' braces ('catch' parens braces)* | macro-that-is-a-statement | anything ';')
#include "kernel/source/cell/splitter.h"

enum { STATEMENT_DEPTH_LIMIT = 256 };

static bool is_statement_pragma(const Token *token) {
    return token_is_directive(token, "pragma") &&
           g_regex_match_simple(
               "pragma\\s+(unroll|GCC (unroll|ivdep)|omp (?!declare|end|threadprivate))",
               token->text, 0, 0);
}

// The token after a macro that needs no semicolon, as in `CHECK(call)` on a line of its own.
static const Token *skip_statement_macro(const Token *token, const Macros *macros) {
    const Token *end = NULL;
    const Macro *macro = macros_invoked(macros, token, &end);
    if (!macro || token_is(end, ";"))
        return NULL;
    Span body = macro->body;
    bool is_whole = body.end == body.begin || token_in(body.end - 1, "; }") ||
                    (token_is(body.begin, "do") && end->kind == TOKEN_END);
    return is_whole && (end->kind != TOKEN_PUNCT || token_in(end, "{ } ( * ++ --")) ? end : NULL;
}

// The token after the head of a loop, or of a macro that stands for one; else NULL.
static const Token *skip_loop_head(const Token *token, const Macros *macros) {
    if (token_in(token, "for while switch"))
        return token_skip(token + 1);
    const Token *end = NULL;
    const Macro *macro = macros_invoked(macros, token, &end);
    if (macro && token_in(macro->body.begin, "for while if") && token_is(macro->body.end - 1, ")"))
        return end;
    return token->kind == TOKEN_DIRECTIVE ? token + 1 : NULL;
}

static const Token *skip_statement(const Token *token, const Macros *macros, int depth) {
    for (const Token *after = NULL; depth < STATEMENT_DEPTH_LIMIT;) {
        if ((after = skip_loop_head(token, macros))) {
            token = after;
        } else if (token_is(token, "if")) {
            token = token_skip(token + 1 + token_is(token + 1, "constexpr"));
            token = skip_statement(token, macros, depth + 1);
            if (!token_is(token++, "else"))
                return token - 1;
        } else if (token_is(token, "do")) {
            return token_skip_past_semicolon(skip_statement(token + 1, macros, depth + 1));
        } else if (token_is(token, "try")) {
            for (token = token_skip(token + 1); token_is(token, "catch");)
                token = token_skip(token_skip(token + 1));
            return token;
        } else if (token_is(token, "{") || token->kind == TOKEN_MAGIC) {
            return token_skip(token);
        } else {
            after = skip_statement_macro(token, macros);
            return after ? after : token_skip_past_semicolon(token);
        }
    }
    return token_skip_past_semicolon(token);
}

const Token *splitter_skip_statement(const Token *start, const Macros *macros) {
    return skip_statement(start, macros, 0);
}

// The token after the `{` of a namespace or a linkage block, or NULL.
static const Token *skip_block_open(const Token *token) {
    if (token_is(token, "extern") && token[1].kind == TOKEN_STRING)
        return token_is(token + 2, "{") ? token + 3 : NULL;
    if (!token_is(token + token_is(token, "inline"), "namespace"))
        return NULL;
    token = token_find(token, "{ = ;");
    return token_is(token, "{") ? token + 1 : NULL;
}

static bool is_alias(const Token *token) {
    if (token_is(token, "template") && token_is(token + 1, "<"))
        token = token_skip_angles(token + 1);
    return token && token_in(token, "using namespace");
}

static bool is_result(Span span, const Macros *macros) {
    return span.end->kind == TOKEN_END && !token_is(span.end - 1, ";") &&
           !token_in(span.begin, "{ if do try return throw delete") &&
           !skip_loop_head(span.begin, macros) && !skip_statement_macro(span.begin, macros);
}

Piece splitter_next(const Token *start, const KnownNames *known, const Macros *macros) {
    const Token *end = skip_block_open(start);
    if (end)
        return (Piece){.kind = PIECE_BLOCK_OPEN, .span = {start, end}};
    if (token_closes(start))
        return (Piece){.kind = PIECE_BLOCK_CLOSE, .span = {start, start + 1}};
    if (start->kind == TOKEN_MAGIC)
        return (Piece){.kind = PIECE_MAGIC, .span = {start, start + 1}};
    if (start->kind == TOKEN_DIRECTIVE && !is_statement_pragma(start))
        return (Piece){.kind = PIECE_DIRECTIVE, .span = {start, start + 1}};
    if (is_alias(start))
        return (Piece){.kind = PIECE_ALIAS, .span = {start, token_skip_past_semicolon(start)}};
    if (token_is(start, "static_assert"))
        return (Piece){.kind = PIECE_ASSERTION, .span = {start, token_skip_past_semicolon(start)}};

    Piece piece = {.kind = PIECE_DECLARATION};
    if (!skip_statement_macro(start, macros) && !skip_loop_head(start, macros) &&
        declaration_parse(start, known, &piece.declaration)) {
        piece.span = piece.declaration.all;
        return piece;
    }
    Span span = {start, skip_statement(start, macros, 0)};
    return (Piece){.kind = is_result(span, macros) ? PIECE_RESULT : PIECE_STATEMENT, .span = span};
}
