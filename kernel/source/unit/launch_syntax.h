// launch_syntax.h: `kernel<<<grid, block>>>(arguments)` as C++ that the host's compiler accepts.
#pragma once
#include "kernel/source/cell/token.h"

// Appends `span` with each launch as a call of the kernel's stub, so that C++ picks the overload
// and converts the arguments.
void launch_syntax_rewrite(Strings *strings, Span span, Tokens *out);
