// discards.h: top-level statements that call a function and drop what it returns, which may be a
// library's failing status.
#pragma once
#include "kernel/source/unit/reach.h"

// A copy of `statements` in which each such call, in loops and blocks too, hands its value to
// icuda::Discard. Lambdas are functions, and are left alone.
Tokens *discards_watch(const Reach *reach, Span statements);
