// build_key.h: a digest of everything that can change what a compiler makes.
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef GChecksum BuildKey;

BuildKey *build_key_new(const char *purpose);
char *build_key_finish(BuildKey *key); // Frees `key`.

void build_key_add(BuildKey *key, const char *text);
void build_key_add_all(BuildKey *key, const char *const *texts);
// The identity of a file or folder, without reading it: its place, size and times of change.
void build_key_add_stamp(BuildKey *key, const char *path);
// The names and contents of all files under `folder`.
void build_key_add_tree(BuildKey *key, const char *folder);

// The headers of the system and the toolkit. Like the tools, each is looked at once in a kernel's
// life, since one of them can lead to a thousand files.
typedef struct InstalledHeaders InstalledHeaders;

InstalledHeaders *installed_headers_new(const char *const *folders);
void installed_headers_free(InstalledHeaders *installed); // Accepts NULL.
bool installed_headers_has_folder(const InstalledHeaders *installed, const char *folder);

// The stamps of the installed files that `#include <name>` can reach.
void build_key_add_installed(BuildKey *key, InstalledHeaders *installed, const char *name);
// The contents of the user's files that `source` can reach by #include through the working folder
// and `folders`, and the installed headers that any of them names. Conditionals are ignored, which
// errs on the side of a rebuild. Returns whether there were any files of the user's.
bool build_key_add_includes(BuildKey *key, const char *source, const char *const *folders,
                            InstalledHeaders *installed);
