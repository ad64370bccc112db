// expansion.h: expands the macros that the splitter must see through, such as one that defines a
// kernel or stands for `__host__ __device__`. All others reach the compilers as they were written.
#pragma once
#include "kernel/source/cell/mentions.h"
#include "kernel/source/cell/scope.h"

// `consulted` gets the macros that had a part in the outcome.
Tokens *expansion_reveal_shapes(const Scope *scope, Strings *strings, Span span,
                                Mentions *consulted);
