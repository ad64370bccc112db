// redirects.h: makes pointers to a variable lead to the one that replaces it.
#pragma once
#include "runtime/shared/messages.h"

// Small numbers and pointers change places with those of the same type that they replace, so that
// even a pointer from the heap holds. `old` may have no name.
void redirects_keep_address(Variable *old, Variable *successor);
// Moves the pointers that other variables hold. With no successor of the same type, to use one is
// a LostValue.
void redirects_redirect(const Variable *old, const Variable *successor);
// The same for storage that has no record, and no successor.
void redirects_abandon(const char *name, const char *storage, size_t bytes);
