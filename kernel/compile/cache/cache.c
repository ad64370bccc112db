#include "kernel/compile/cache/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <openssl/sha.h>
#include <unistd.h>

#include "kernel/system/scratch.h"
#include "runtime/shared/json.h"

enum {
    DIGEST_LENGTH = 2 * SHA256_DIGEST_LENGTH,
    STORES_PER_TRIM = 50,
    LEAST_FILE_BYTES = 64 << 10, // What a small file counts as, which bounds their number too.
    STALE_SCRATCH_SECONDS = 24 * 60 * 60,
};

struct Cache {
    char *root;     // The user's choice, which may hold other things.
    char *builds;   // Ours alone, inside `root`.
    char *stand_in; // NULL until it is needed.
};

Cache *cache_new(void) {
    Cache *cache = g_new0(Cache, 1);
    const char *chosen = g_getenv("ICUDA_CACHE_DIR");
    cache->root = chosen && *chosen ? g_canonicalize_filename(chosen, NULL)
                                    : g_build_filename(g_get_user_cache_dir(), "icuda", NULL);
    cache->builds = g_build_filename(cache->root, "icuda-builds", NULL);
    return cache;
}

void cache_free(Cache *cache) {
    scratch_remove(cache->stand_in);
    g_free(cache->root);
    g_free(cache->builds);
    g_free(cache);
}

static bool make_private(const char *folder) {
    struct stat info;
    if (stat(folder, &info) != 0 && (g_mkdir_with_parents(folder, 0700) || stat(folder, &info)))
        return false;
    return S_ISDIR(info.st_mode) && info.st_uid == geteuid() &&
           !(info.st_mode & (S_IWGRP | S_IWOTH)) && access(folder, W_OK) == 0;
}

// Asked at each use, since the folder may be deleted or opened up at any time.
static const char *usable_folder(Cache *cache) {
    bool fits_json = g_utf8_validate(cache->root, -1, NULL); // Paths travel in messages.
    if (fits_json && make_private(cache->root) && make_private(cache->builds))
        return cache->builds;
    if (!cache->stand_in || !make_private(cache->stand_in)) {
        Error ignored = {0};
        scratch_remove(cache->stand_in);
        cache->stand_in = scratch_make_plain(NULL, &ignored);
        error_clear(&ignored);
    }
    return cache->stand_in;
}

char *cache_path(Cache *cache, const char *name) {
    const char *folder = usable_folder(cache);
    return folder ? g_build_filename(folder, name, NULL) : NULL;
}

bool cache_touch(const char *path) {
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

// Every hit is checked, and OpenSSL's SHA-256 is several times as fast as GLib's.
static char *digest_of(const char *bytes, size_t size) {
    unsigned char sum[SHA256_DIGEST_LENGTH];
    if (!SHA256((const unsigned char *)bytes, size, sum))
        g_error("OpenSSL has no memory left for a digest");
    char *hex = g_malloc0(DIGEST_LENGTH + 1);
    for (size_t i = 0; i < DIGEST_LENGTH; i++)
        hex[i] = "0123456789abcdef"[sum[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    return hex;
}

static char *digest_of_file(const char *path) {
    g_autofree char *bytes = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &bytes, &size, NULL))
        return NULL;
    return digest_of(bytes, size);
}

// An entry's file is the digest of its JSON, then the JSON.
static json_t *read_entry(const char *path) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || strlen(text) < DIGEST_LENGTH)
        return NULL;
    const char *json = text + DIGEST_LENGTH;
    g_autofree char *digest = digest_of(json, strlen(json));
    return g_str_has_prefix(text, digest) && cache_touch(path) ? json_loads(json, 0, NULL) : NULL;
}

// A failure costs only a later rebuild. So does a power cut, so nothing waits for the disk.
static void write_entry(const char *scratch, const char *path, const json_t *entry) {
    g_autofree char *json = json_dumps(entry, JSON_COMPACT);
    g_autofree char *digest = digest_of(json, strlen(json));
    g_autofree char *text = g_strconcat(digest, json, NULL);
    Error ignored = {0};
    g_autofree char *draft = scratch_write(scratch, "entry", text, &ignored);
    if (draft)
        rename(draft, path);
    error_clear(&ignored);
}

json_t *cache_find(Cache *cache, const char *key) {
    const char *folder = usable_folder(cache);
    if (!folder)
        return NULL;
    g_autofree char *entry_path = g_build_filename(folder, key, NULL);
    json_auto_t *entry = read_entry(entry_path);
    json_t *record = json_object_get(entry, "record"), *file;
    const char *name;
    json_object_foreach (json_object_get(entry, "files"), name, file) {
        g_autofree char *path = g_build_filename(folder, json_string_value(file), NULL);
        g_autofree char *digest = digest_of_file(path);
        if (!digest || !g_str_has_prefix(json_string_value(file), digest) || !cache_touch(path))
            return NULL;
        json_object_set_new(record, name, json_text(path));
    }
    return json_incref(record);
}

static bool report_unwritable(const Cache *cache, Error *err) {
    return error_set(err, ERROR_USAGE,
                     "cannot write to the compile cache in %s: %s; ICUDA_CACHE_DIR chooses another",
                     cache->root, g_strerror(errno));
}

bool cache_store(Cache *cache, const char *key, json_t *record, const char *scratch,
                 const char *const *names, Error *err) {
    if (g_random_int_range(0, STORES_PER_TRIM) == 0)
        cache_trim(cache, CACHE_LIMIT_BYTES);
    g_autofree char *folder = g_path_get_dirname(scratch);
    json_auto_t *entry = json_pack("{s:o, s:{}}", "record", json_copy(record), "files");
    for (; *names; names++) {
        g_autofree char *draft = g_build_filename(scratch, *names, NULL);
        g_autofree char *digest = digest_of_file(draft);
        if (!digest)
            return report_unwritable(cache, err);
        g_autofree char *file = g_strconcat(digest, ".", *names, NULL);
        g_autofree char *path = g_build_filename(folder, file, NULL);
        if (rename(draft, path) != 0)
            return report_unwritable(cache, err);
        json_object_set_new(json_object_get(entry, "files"), *names, json_string(file));
        json_object_set_new(record, *names, json_text(path));
    }
    if (key) {
        g_autofree char *path = g_build_filename(folder, key, NULL);
        write_entry(scratch, path, entry);
    }
    return true;
}

typedef struct {
    char *path;
    uint64_t bytes;
    int64_t used_ns;
} CachedFile;

static int compare_newest_first(const void *left, const void *right) {
    const CachedFile *a = left, *b = right;
    return (a->used_ns < b->used_ns) - (a->used_ns > b->used_ns);
}

// Also removes the scratch folders that a power cut, or the like, left behind.
static GArray *list_files(const char *folder) {
    GArray *files = g_array_new(false, false, sizeof(CachedFile));
    g_autoptr(GDir) listing = folder ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat info;
        if (lstat(path, &info) != 0)
            continue;
        if (!S_ISDIR(info.st_mode)) {
            CachedFile file = {g_steal_pointer(&path), MAX(info.st_size, LEAST_FILE_BYTES),
                               info.st_mtim.tv_sec * INT64_C(1000000000) + info.st_mtim.tv_nsec};
            g_array_append_val(files, file);
        } else if (time(NULL) - info.st_mtime > STALE_SCRATCH_SECONDS) {
            scratch_remove(g_steal_pointer(&path));
        }
    }
    return files;
}

void cache_trim(Cache *cache, uint64_t limit_bytes) {
    g_autoptr(GArray) files = list_files(usable_folder(cache));
    g_array_sort(files, compare_newest_first);
    uint64_t total = 0;
    for (guint i = 0; i < files->len; i++) {
        CachedFile *file = &g_array_index(files, CachedFile, i);
        total += file->bytes;
        if (total > limit_bytes)
            unlink(file->path);
        g_free(file->path);
    }
}

char *cache_make_scratch(Cache *cache, Error *err) {
    const char *folder = usable_folder(cache);
    if (!folder)
        report_unwritable(cache, err);
    return folder ? scratch_make(folder, err) : NULL;
}
