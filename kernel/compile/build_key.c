#include "kernel/compile/build_key.h"

#include <stdint.h>
#include <sys/stat.h>

BuildKey *build_key_new(const char *purpose) {
    BuildKey *key = g_checksum_new(G_CHECKSUM_SHA256);
    build_key_add(key, purpose);
    return key;
}

char *build_key_finish(BuildKey *key) {
    char *digest = g_strdup(g_checksum_get_string(key));
    g_checksum_free(key);
    return digest;
}

// The terminator goes in too, so that ("ab", "c") differs from ("a", "bc").
void build_key_add(BuildKey *key, const char *text) {
    text = text ? text : "";
    g_checksum_update(key, (const guchar *)text, (gssize)strlen(text) + 1);
}

void build_key_add_all(BuildKey *key, const char *const *texts) {
    for (; *texts; texts++)
        build_key_add(key, *texts);
    build_key_add(key, "");
}

void build_key_add_stamp(BuildKey *key, const char *path) {
    struct stat info;
    build_key_add(key, path);
    if (path && stat(path, &info) == 0) {
        int64_t stamp[] = {info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec};
        g_checksum_update(key, (const guchar *)stamp, sizeof stamp);
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void build_key_add_tree(BuildKey *key, const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL), *text = NULL;
        build_key_add(key, names->pdata[i]);
        if (g_file_get_contents(path, &text, NULL, NULL))
            build_key_add(key, text);
        else
            build_key_add_tree(key, path);
    }
}

typedef struct {
    BuildKey *key;
    const char *const *folders;
    GHashTable *seen; // Real paths.
    bool is_unknowable;
} IncludeScan;

static void scan_text(IncludeScan *scan, const char *text, const char *own_folder);

static void scan_file(IncludeScan *scan, const char *folder, const char *name) {
    g_autofree char *path =
        g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return;
    char *real = realpath(path, NULL);
    if (!real || !g_hash_table_add(scan->seen, real) ||
        !g_file_get_contents(path, &text, NULL, NULL))
        return;
    build_key_add(scan->key, real);
    build_key_add(scan->key, text);
    g_autofree char *own_folder = g_path_get_dirname(path);
    scan_text(scan, text, own_folder);
}

static bool follows_hash(const char *text, const char *word) {
    while (word > text && (word[-1] == ' ' || word[-1] == '\t'))
        word--;
    return word > text && word[-1] == '#';
}

// Reads `#include NAME` and `__has_include(NAME)`.
static void scan_text(IncludeScan *scan, const char *text, const char *own_folder) {
    for (const char *word = text; (word = strstr(word, "include")); word++) {
        bool is_directive = follows_hash(text, word);
        if (!is_directive && (word == text || word[-1] != '_'))
            continue;
        const char *operand = word + strlen("include");
        operand += g_str_has_prefix(operand, "_next") ? strlen("_next") : 0;
        operand += strspn(operand, " \t(");
        if (*operand != '"' && *operand != '<') {
            scan->is_unknowable |= is_directive; // A macro names the file.
            continue;
        }
        g_autofree char *name = g_strndup(operand + 1, strcspn(operand + 1, "\">\n"));
        if (own_folder)
            scan_file(scan, own_folder, name);
        scan_file(scan, ".", name);
        for (const char *const *folder = scan->folders; *folder; folder++)
            scan_file(scan, *folder, name);
    }
}

bool build_key_add_includes(BuildKey *key, const char *source, const char *const *folders) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    IncludeScan scan = {key, folders, seen, false};
    scan_text(&scan, source, NULL);
    if (scan.is_unknowable) {
        g_autofree char *never_again = g_uuid_string_random();
        build_key_add(key, never_again);
    }
    return scan.is_unknowable || g_hash_table_size(seen) > 0;
}
