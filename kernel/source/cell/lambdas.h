// lambdas.h: lets a lambda capture top-level variables as if they were locals. To the compiler they
// are globals, which `[n]` may not name and `[=]` does not copy.
#pragma once
#include "kernel/source/cell/builder.h"

// Appends `span` with the capture lists in it rewritten.
void lambdas_capture_variables(const Builder *builder, Span span, Tokens *out);
// Whether there is a lambda in `span`.
bool lambdas_occur(Span span);
// Whether there is one that is marked __device__.
bool lambdas_run_on_device(Span span);
