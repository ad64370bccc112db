// view.h: an item as one side's compiler must see it. The host gets a stub for each kernel and no
// device code; the device gets no host code. For SIDE_BOTH, which is nvcc, little changes.
#pragma once
#include "kernel/source/cell/item.h"

// Generated tokens keep their text in `strings`.
Tokens *view_of(const Item *item, Side side, Strings *strings);
// The same for a macro's definition, from `define` on.
Tokens *view_of_macro(const Macro *macro, Side side, Strings *strings);

// Whether an item holds state that must count on from cell to cell: the static or thread_local
// variables of a function, a lambda or a class, or a variable that is emitted as it was written.
bool view_has_static_state(const Item *item);
