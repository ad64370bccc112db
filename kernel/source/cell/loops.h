// loops.h: the loops around a point of a statement, and the variables that tell their rounds apart.
#pragma once
#include "kernel/source/cell/builder.h"

// A new array of those variables, such as "n" or "block.x", outermost first. All can be named at
// `at`, a token of `statement`. NULL if no loop is around it.
GPtrArray *loops_variables_at(const Builder *builder, Span statement, const Token *at);
