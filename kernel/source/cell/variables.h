// variables.h: the items that a declaration of variables makes, one for each name: a constant, a
// device variable or a variable.
#pragma once
#include "kernel/source/cell/builder.h"

void variables_add(Builder *builder, const Declaration *declaration);

// `auto [a, b] = pair;`
bool variables_is_structured_binding(const Declaration *declaration);
void variables_add_structured_binding(Builder *builder, const Declaration *declaration);
