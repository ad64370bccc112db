// expansion.h: expands the macros that the splitter must see through, such as one that defines a
// kernel or stands for `__host__ __device__`. All others reach the compilers as they were written.
#pragma once
#include "kernel/cell/scope.h"

Tokens *expansion_reveal_shapes(const Scope *scope, Strings *strings, Span span);
