// layout.h: what the bytes of a type mean, as far as the notebook's own definitions decide it.
#pragma once
#include "kernel/source/cell/scope.h"

// Text that changes when a member, a member's type or their order changes in any of the notebook's
// types that `type` leads to, and not when a member function does. "" if it leads to none.
char *layout_of(const Scope *scope, Span type);
// Whether a value of `type` is surely made of numbers alone.
bool layout_is_numbers(const Scope *scope, Span type);
