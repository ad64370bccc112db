// statics.h: the static state of definitions: a function's statics, their guards, static members.
// Every library that reaches a definition has a copy of it, and all use the first one's data.
//
// `versions` is a run request's "statics". A new version of a definition has new data.
#pragma once
#include "runtime/worker/library.h"

// Whether `library` would have to start new data from its own, which an older version has used.
bool statics_need_fresh_copy(const Library *library, const json_t *versions);
void statics_share(const Library *library, const json_t *versions);
// Makes it a LostValue to use a variable that points into the data of that version of `owner`.
void statics_retire(const char *owner, unsigned serial);
// Calls `visit` with the address and the size of each that is in use.
void statics_for_each(GHFunc visit, void *context);
