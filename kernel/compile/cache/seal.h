// seal.h: a checksum kept beside a large cached file, which is read again only if the file changes.
#pragma once
#include <stdbool.h>

typedef struct Seals Seals;

Seals *seals_new(void);
void seals_free(Seals *seals);

// Seals the file `draft`, whose folder is a scratch folder, and renames it to `path`.
bool seals_publish(Seals *seals, const char *draft, const char *path);
// Whether `path` is as it was published. Marks it as used if so, and removes it if not.
bool seals_check(Seals *seals, const char *path);
