// splitter.h: finds where each top-level piece of a cell ends. It matches brackets and knows the
// shapes of statements and declarations; it is not a C++ parser.
#pragma once
#include "kernel/source/cell/declaration.h"
#include "kernel/source/cell/macro.h"

typedef enum {
    PIECE_DIRECTIVE,
    PIECE_MAGIC,
    PIECE_BLOCK_OPEN, // `namespace a {` or `extern "C" {`
    PIECE_BLOCK_CLOSE,
    PIECE_ALIAS, // Anything with `using`, and `namespace a = b;`
    PIECE_ASSERTION,
    PIECE_DECLARATION,
    PIECE_STATEMENT,
    PIECE_RESULT, // An expression that ends the cell without a semicolon.
} PieceKind;

typedef struct {
    PieceKind kind;
    Span span;               // Never empty.
    Declaration declaration; // For PIECE_DECLARATION.
} Piece;

// The piece that starts at `start`, which is not TOKEN_END.
Piece splitter_next(const Token *start, const KnownNames *known, const Macros *macros);
// The token after the statement at `start`.
const Token *splitter_skip_statement(const Token *start, const Macros *macros);
