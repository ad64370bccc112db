// bindings.h: which variable each symbol of each library stands for. Code that an earlier cell left
// behind, in a function pointer or a vtable, follows a variable that is declared again.
#pragma once
#include "runtime/shared/image.h"
#include "runtime/shared/messages.h"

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

// Makes pointers to a variable lead to the one that replaces it.

// Small numbers and pointers change places with those of the same type that they replace, so that
// even a pointer from the heap holds. `old` may have no name.
void bindings_keep_address(Variable *old, Variable *successor);
// Moves the pointers that other variables hold. With no successor of the same type, to use one is
// a LostValue.
void bindings_redirect(const Variable *old, const Variable *successor);
// The same for storage that has no record, and no successor.
void bindings_abandon(const char *name, const char *storage, size_t bytes);
