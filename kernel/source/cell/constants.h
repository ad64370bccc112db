// constants.h: which `const` variables are constants. Each unit that reaches a constant has a copy
// of its own, so that must be as good as the one object.
#pragma once
#include "kernel/source/cell/scope.h"

// `const int a` and `int *const p` are const; `const int *p` is not.
bool constants_is_const(const Declaration *declaration);
// Whether making the const `variable` again has no effect and gives the same, by what `scope` has.
bool constants_is_repeatable(const Scope *scope, const Item *variable);
// Whether one of the notebook's types in it has a mutable member.
bool constants_is_mutable(const Scope *scope, const Item *variable);
