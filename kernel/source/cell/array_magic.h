// array_magic.h: `%array`, the one magic that is code: a variable, a call that makes the array and,
// for an expression, a kernel that fills it.
#pragma once
#include "kernel/source/cell/builder.h"
#include "kernel/source/cell/mentions.h"

bool array_magic_is(const Token *token);
// At the top level.
bool array_magic_add(Builder *builder, const Token *magic, Error *err);
// Inside a statement whose names are `around`: declares the variable ahead of the statement, and
// appends to `out` the code that gives it its array.
bool array_magic_add_nested(Builder *builder, const Token *magic, const Mentions *around,
                            Tokens *out, Error *err);
