// definitions.h: the items that declarations make: types, functions, and through variables.h the
// rest.
#pragma once
#include "kernel/source/cell/builder.h"

void definitions_add(Builder *builder, const Declaration *declaration);
// `using ...;` or `namespace a = b;`
void definitions_add_alias(Builder *builder, Span span);
// Declares an empty namespace in the current enclosure, for what names it alone.
void definitions_add_namespace(Builder *builder, const Token *name, bool is_inline);
