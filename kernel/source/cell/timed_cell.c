#include "kernel/source/cell/timed_cell.h"

#include "kernel/source/cell/array_magic.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/statements.h"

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
