#include "kernel/source/cell/statements.h"

#include "kernel/source/cell/array_magic.h"
#include "kernel/source/cell/compiled_magics.h"
#include "kernel/source/cell/lambdas.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/operand.h"

bool statements_add(Builder *builder, Span span, Error *err) {
    g_autoptr(Mentions) around = NULL;
    g_autoptr(Tokens) code = tokens_new();
    for (const Token *token = span.begin; token < span.end; token++) {
        if (compiled_magic_is(token)) {
            if (!compiled_magic_add(builder, span, token, code, err))
                return false;
            continue;
        }
        if (!array_magic_is(token)) {
            tokens_add(code, token);
            continue;
        }
        if (!around)
            mentions_scan(around = mentions_new(), span);
        tokens_add_code(code, builder->cell->strings, token, "{");
        if (!array_magic_add_nested(builder, token, around, code, err))
            return false;
        tokens_add_code(code, builder->cell->strings, token, "}");
    }
    g_autoptr(Tokens) rewritten = tokens_new();
    lambdas_capture_variables(builder, tokens_span(code), rewritten);
    builder_add_terminated(builder, ITEM_STATEMENT, tokens_span(rewritten))->sides &= SIDE_HOST;
    return true;
}

static bool is_indexed_variable(const Builder *builder, Span span) {
    const Token *token = span.begin + 1;
    while (token_is(token, "["))
        token = token_skip(token);
    return token == span.end && token > span.begin + 1 &&
           (scope_find_kind(builder->scope, span.begin->text, ITEM_VARIABLE, SIDE_HOST) ||
            scope_find_kind(builder->scope, span.begin->text, ITEM_DEVICE_VARIABLE, SIDE_HOST));
}

void statements_add_result(Builder *builder, Span span) {
    Strings *strings = builder->cell->strings;
    g_autofree char *text = span_text(span);
    Tokens *out = tokens_new();
    if (is_indexed_variable(builder, span)) {
        tokens_add_code(out, strings, span.begin, "icuda::result_indexed(%s, %s",
                        strings_quote(strings, text), span.begin->text);
        operand_add_indices(strings, (Span){span.begin + 1, span.end}, out);
    } else {
        tokens_add_code(out, strings, span.begin, "(icuda::Result(%s),",
                        strings_quote(strings, text));
        lambdas_capture_variables(builder, span, out);
    }
    tokens_add_code(out, strings, span.end - 1, ");");
    builder_add(builder, ITEM_RESULT, out)->sides &= SIDE_HOST;
}

// Timed cells

TimedCell timed_cell_begin(const Token *first) {
    return token_is_magic(first, "%%timeit") ? (TimedCell){first, tokens_new()} : (TimedCell){0};
}

// A variable that follows a statement may depend on it.
static bool is_local_variable(const Declaration *declaration) {
    return declaration->first.name && !declaration->first.parameters && !declaration->class_body &&
           declaration->templates.begin == declaration->templates.end &&
           !declaration_has(declaration,
                            "__device__ __constant__ __managed__ constexpr extern typedef");
}

bool timed_cell_wants(const TimedCell *timed, const Piece *piece) {
    if (!timed->magic)
        return false;
    const Token *first = piece->span.begin;
    bool has_begun = timed->statements->len > 0;
    if (piece->kind == PIECE_MAGIC)
        return first == timed->magic || (has_begun && !array_magic_is(first));
    if (piece->kind == PIECE_DECLARATION)
        return has_begun && is_local_variable(&piece->declaration);
    return piece->kind == PIECE_RESULT || (piece->kind == PIECE_STATEMENT && !token_is(first, ";"));
}

bool timed_cell_add(TimedCell *timed, Builder *builder, const Piece *piece, Error *err) {
    const Token *first = piece->span.begin;
    if (first == timed->magic)
        return true;
    if (piece->kind == PIECE_MAGIC)
        return error_set(err, ERROR_USAGE,
                         "in a %%%%timeit cell, magics must come before the statements\n  %s:%d",
                         first->label, first->line);
    tokens_add_span(timed->statements, piece->span);
    if (!token_is(piece->span.end - 1, ";"))
        tokens_add_code(timed->statements, builder->cell->strings, piece->span.end - 1, ";");
    return true;
}

bool timed_cell_finish(const TimedCell *timed, Builder *builder, Error *err) {
    if (!timed->magic)
        return true;
    Span body = tokens_span(timed->statements);
    if (body.begin == body.end)
        return error_set(err, ERROR_USAGE,
                         "%%%%timeit: there is no statement to time; the declarations that start "
                         "the cell are made only once\n  %s:%d",
                         timed->magic->label, timed->magic->line);
    g_autoptr(Tokens) whole = tokens_new();
    tokens_add(whole, timed->magic);
    tokens_add_code(whole, builder->cell->strings, timed->magic, "{");
    tokens_add_span(whole, body);
    tokens_add_code(whole, builder->cell->strings, body.end - 1, "};");
    return statements_add(builder, tokens_span(whole), err);
}
