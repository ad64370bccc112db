// redirects.h: makes pointers to a variable lead to the one that replaces it. The json_t are
// their records.
#pragma once
#include <jansson.h>

// Small numbers and pointers change places with those of the same type that they replace, so that
// even a pointer from the heap holds. `old` may be NULL.
void redirects_keep_address(json_t *old, json_t *successor);
// Moves the pointers that other variables hold. With no successor of the same type, to use one is
// a LostValue.
void redirects_redirect(const json_t *old, const json_t *successor);
// The same for storage that has no record, and no successor.
void redirects_abandon(const char *name, const char *storage, size_t bytes);
