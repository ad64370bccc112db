// body.h: the checked form of one function's body.
#pragma once
#include "runtime/shared/twin/emit.h"

// `function` is a position among the program's.
void body_rewrite(Rewriting *rewriting, guint function, const Lead *leads, GString *out);
