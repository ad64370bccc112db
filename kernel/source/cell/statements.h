// statements.h: the items that run and declare nothing: statements, magics, and the last line.
#pragma once
#include "kernel/source/cell/builder.h"

bool statements_add(Builder *builder, Span span, Error *err);
// The expression whose value the cell shows.
void statements_add_result(Builder *builder, Span span);
