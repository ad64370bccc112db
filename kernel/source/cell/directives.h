// directives.h: the items that preprocessor lines make.
#pragma once
#include "kernel/source/cell/builder.h"

// `defaults` holds the macros that the cell defines under their own #ifndef.
void directives_add(Builder *builder, const Token *directive, GHashTable *defaults);
