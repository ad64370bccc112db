// nesting.h: how deep in brackets a walk over a cell's tokens is. The braces of a namespace or of
// `extern "C"` do not count, because what they hold is still at the top level.
#pragma once
#include "kernel/source/cell/token.h"
#include "runtime/shared/error.h"

// Zero is the start of a cell.
typedef struct {
    int depth;
    bool in_block_head; // Between `namespace` and its `{`.
    bool after_extern;
    bool in_piece; // Past the first token of a top-level piece.
} Nesting;

void nesting_step(Nesting *nesting, const Token *token);

// The depth limit alone, within parentheses, before macros are expanded: they may hide a brace.
bool nesting_check_arguments(Span span, Error *err);
// A CompileError at a comment, a quote or a bracket that lacks its partner, or a UsageError past
// the depth limit.
bool nesting_check(Span span, Error *err);
