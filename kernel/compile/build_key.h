// build_key.h: a digest of everything that can change what a compiler makes.
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef GChecksum BuildKey;

BuildKey *build_key_new(const char *purpose);
char *build_key_finish(BuildKey *key); // Frees `key`.

void build_key_add(BuildKey *key, const char *text);
void build_key_add_all(BuildKey *key, const char *const *texts);
// The identity of a file or folder, without reading it: its place, size and time of change.
void build_key_add_stamp(BuildKey *key, const char *path);
// The names and contents of all files under `folder`.
void build_key_add_tree(BuildKey *key, const char *folder);
// The contents of the user's files that `source` can reach by #include through the working folder
// and `folders`. Conditionals are ignored, which errs on the side of a rebuild. Returns whether
// there were any.
bool build_key_add_includes(BuildKey *key, const char *source, const char *const *folders);
