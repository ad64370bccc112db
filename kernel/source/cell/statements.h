// statements.h: the items that run and declare nothing: statements, magics, and the last line.
#pragma once
#include "kernel/source/cell/builder.h"
#include "kernel/source/cell/splitter.h"

bool statements_add(Builder *builder, Span span, Error *err);
// The expression whose value the cell shows.
void statements_add_result(Builder *builder, Span span);

// The statements of a %%timeit cell, which become one at its end.

// All zeros in any other cell.
typedef struct {
    const Token *magic;
    Tokens *statements;
} TimedCell;

// Begins one if `first`, the cell's first token, is %%timeit. Clear `statements` afterwards.
TimedCell timed_cell_begin(const Token *first);
// Whether `piece` is for timed_cell_add. The others are read as in any cell, and so run once.
bool timed_cell_wants(const TimedCell *timed, const Piece *piece);
bool timed_cell_add(TimedCell *timed, Builder *builder, const Piece *piece, Error *err);
bool timed_cell_finish(const TimedCell *timed, Builder *builder, Error *err);
