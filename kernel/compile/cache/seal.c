#include "kernel/compile/cache/seal.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "kernel/compile/cache/build_key.h"
#include "kernel/compile/cache/cache.h"

#define SUFFIX ".sum"

// Marking a file as used changes its stamp, and so makes other kernels read it again.
enum { TOUCH_AFTER_SECONDS = 60, CHUNK_WORDS = 8192 };

struct Seals {
    GHashTable *stamps; // By path: the stamp that the file had when it was last found whole.
};

Seals *seals_new(void) {
    Seals *seals = g_new(Seals, 1);
    seals->stamps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return seals;
}

void seals_free(Seals *seals) {
    g_hash_table_unref(seals->stamps);
    g_free(seals);
}

// Fletcher's sums. They are to show accidents, and a digest of these files would outlast a build.
static char *checksum_of(const char *path) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    uint64_t words[CHUNK_WORDS], sum = 0, sum_of_sums = 0, size = 0;
    for (size_t count = sizeof words; count == sizeof words; size += count) {
        count = fread(words, 1, sizeof words, file);
        memset((char *)words + count, 0, sizeof words - count);
        for (size_t i = 0; i < CHUNK_WORDS; i++) {
            sum += words[i];
            sum_of_sums += sum;
        }
    }
    fclose(file);
    return g_strdup_printf("%" PRIu64 " %" PRIx64 " %" PRIx64, size, sum, sum_of_sums);
}

static char *stamp_of(const char *path) {
    BuildKey *key = build_key_new("stamp");
    build_key_add_stamp(key, path);
    return build_key_finish(key);
}

bool seals_publish(Seals *seals, const char *draft, const char *path) {
    g_autofree char *checksum = checksum_of(draft);
    g_autofree char *draft_seal = g_strconcat(draft, SUFFIX, NULL);
    g_autofree char *seal = g_strconcat(path, SUFFIX, NULL);
    if (!checksum ||
        !g_file_set_contents_full(draft_seal, checksum, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL) ||
        rename(draft_seal, seal) != 0 || rename(draft, path) != 0)
        return false;
    g_hash_table_insert(seals->stamps, g_strdup(path), stamp_of(path));
    return true;
}

static bool matches(const char *path, const char *seal) {
    g_autofree char *checksum = checksum_of(path), *sealed = NULL;
    return checksum && g_file_get_contents(seal, &sealed, NULL, NULL) &&
           g_str_equal(checksum, sealed);
}

bool seals_check(Seals *seals, const char *path) {
    struct stat info;
    if (stat(path, &info) != 0)
        return false;
    g_autofree char *seal = g_strconcat(path, SUFFIX, NULL), *stamp = stamp_of(path);
    if (g_strcmp0(stamp, g_hash_table_lookup(seals->stamps, path)) != 0 && !matches(path, seal)) {
        remove(path);
        return false;
    }
    if (time(NULL) - info.st_mtime > TOUCH_AFTER_SECONDS && cache_touch(seal) &&
        cache_touch(path)) {
        g_free(stamp);
        stamp = stamp_of(path);
    }
    g_hash_table_insert(seals->stamps, g_strdup(path), g_steal_pointer(&stamp));
    return true;
}
