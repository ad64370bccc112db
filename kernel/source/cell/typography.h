// typography.h: the curly quotes and other signs that come with code pasted from a page or a slide.
#pragma once
#include "kernel/source/cell/token.h"
#include "runtime/shared/error.h"

// A CompileError at the first such sign that is code. Text under a conditional that is still
// undecided may be prose, and is left to the compiler.
bool typography_check(Strings *strings, Span span, Error *err);
