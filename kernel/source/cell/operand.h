// operand.h: an array as a line names it: any host expression, with NumPy's slices if it likes.
#pragma once
#include "kernel/source/cell/token.h"

// The operand that starts at `begin`. A space outside brackets ends it, unless that is on both
// sides of an operator. Empty at an option, and at the end of the line.
Span operand_find(const Token *begin);
// Appends a C++ expression of type IcudaOperand (runtime/include/host/icuda/arrays_abi.h), which is
// valid until the end of its statement. `operand` is not empty.
void operand_add(Strings *strings, Span operand, Tokens *out);
// Appends ", index" for each index or slice in `brackets`, a run of `[...]` groups.
void operand_add_indices(Strings *strings, Span brackets, Tokens *out);
