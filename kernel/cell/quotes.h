// quotes.h: the curly quotes that come with code pasted from a web page.
#pragma once
#include "kernel/cell/token.h"
#include "runtime/base/error.h"

// A CompileError at the first curly quote that is code. Text under a conditional that is still
// undecided may be prose, and is left to the compiler.
bool quotes_check(Strings *strings, Span span, Error *err);
