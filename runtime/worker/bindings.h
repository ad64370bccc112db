// bindings.h: which variable each symbol of each library stands for. Code that an earlier cell left
// behind, in a function pointer or a vtable, follows a variable that is declared again.
#pragma once
#include "runtime/shared/image.h"

// Each accepts a NULL `import`, for a symbol that its library does not use.

// Makes `import` stand for the variable `name` whenever that has this type, from now on.
void bindings_follow(Import *import, const char *name, const char *type);
// Points `import` at `address` for good.
void bindings_fix(Import *import, void *address);
// Tells its followers that `name` has been declared again.
void bindings_refresh(const char *name);
// Tells them that it has gone. They do not follow a later variable, whose type may be spelt alike
// and yet be another.
void bindings_drop(const char *name);
