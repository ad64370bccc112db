// body.h: the checked form of one function's body.
#pragma once
#include "runtime/instrument/emit.h"

// `leads` has, for each instruction and then for the function's end, the text of the labels,
// declarations and braces that come before it.
void body_rewrite(Rewriting *rewriting, const PtxFunction *function, char *const *leads,
                  GString *out);
