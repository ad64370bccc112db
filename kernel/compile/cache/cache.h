// cache.h: finished builds on disk, shared between kernels and safe to delete at any time.
//
// An entry is a JSON record under a key. The files that it names are named after their content, so
// a path never changes its meaning, and damage shows.
#pragma once
#include <stdint.h>

#include "runtime/shared/error.h"

typedef struct Cache Cache;

// Uses ICUDA_CACHE_DIR or the XDG cache folder. While that cannot be written, or others can write
// to it, a temporary folder that lasts until cache_free stands in for it.
Cache *cache_new(void);
void cache_free(Cache *cache);

// The record with the paths of its files filled in, or NULL if it is absent or damaged.
json_t *cache_find(Cache *cache, const char *key);
// Moves the files `names` out of `scratch`, and sets the field of each name in `record` to its new
// path. With `key` NULL the record itself is not kept.
bool cache_store(Cache *cache, const char *key, json_t *record, const char *scratch,
                 const char *const *names, Error *err);

// Where a file that its user validates, such as a precompiled header, belongs; NULL if nowhere.
char *cache_path(Cache *cache, const char *name);
// Marks a file as recently used. False if it does not exist.
bool cache_touch(const char *path);
// Drops the least recently used files until the rest take at most `limit_bytes`.
void cache_trim(Cache *cache, uint64_t limit_bytes);
#define CACHE_LIMIT_BYTES (UINT64_C(1) << 30)

// A folder as of kernel/system/scratch.h, from which files can be renamed into the cache.
char *cache_make_scratch(Cache *cache, Error *err);
