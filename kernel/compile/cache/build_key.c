#include "kernel/compile/cache/build_key.h"

#include <stdint.h>
#include <sys/stat.h>

#include "runtime/shared/numbers.h"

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
        // Installers and `cp -p` set the time of writing, but cannot set the inode's.
        int64_t stamp[] = {info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec,
                           info.st_ctim.tv_sec, info.st_ctim.tv_nsec};
        g_checksum_update(key, (const guchar *)stamp, sizeof stamp);
    }
}

void build_key_add_tree(BuildKey *key, const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_strings);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL), *text = NULL;
        build_key_add(key, names->pdata[i]);
        if (g_file_get_contents(path, &text, NULL, NULL))
            build_key_add(key, text);
        else
            build_key_add_tree(key, path);
    }
}

struct InstalledHeaders {
    char **folders;
    GHashTable *digests; // By the name in the #include line.
};

InstalledHeaders *installed_headers_new(const char *const *folders) {
    InstalledHeaders *installed = g_new(InstalledHeaders, 1);
    *installed = (InstalledHeaders){g_strdupv((char **)folders),
                                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return installed;
}

void installed_headers_free(InstalledHeaders *installed) {
    if (!installed)
        return;
    g_strfreev(installed->folders);
    g_hash_table_unref(installed->digests);
    g_free(installed);
}

bool installed_headers_has_folder(const InstalledHeaders *installed, const char *folder) {
    g_autofree char *real = realpath(folder, NULL);
    return real && g_strv_contains((const char *const *)installed->folders, real);
}

typedef struct {
    BuildKey *key;
    const char *const *folders;
    InstalledHeaders *installed; // NULL while the installed headers themselves are scanned.
    GHashTable *names, *files;   // What has been looked for, and the inodes that have been read.
    // The macros that stand for a file in an #include, and those defined as one of the toolkit's.
    GHashTable *naming_macros, *toolkit_macros;
} IncludeScan;

static void scan_text(IncludeScan *scan, const char *text, const char *own_folder);

static void scan_file(IncludeScan *scan, const char *folder, const char *name) {
    g_autofree char *path =
        g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    gsize size = 0;
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return;
    char *inode = g_strdup_printf("%jx:%jx", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
    if (!g_hash_table_add(scan->files, inode) || !g_file_get_contents(path, &text, &size, NULL))
        return;
    for (char *at = text; (at = memchr(at, 0, size - (gsize)(at - text)));)
        *at = ' '; // As the preprocessor reads it.
    if (scan->installed) {
        g_autofree char *real = realpath(path, NULL);
        build_key_add(scan->key, real);
        build_key_add(scan->key, text);
    } else {
        build_key_add_stamp(scan->key, path);
    }
    g_autofree char *own_folder = g_path_get_dirname(path);
    scan_text(scan, text, own_folder);
}

static void scan_name(IncludeScan *scan, const char *name) {
    if (!g_hash_table_add(scan->names, g_strdup(name)))
        return;
    if (scan->installed) {
        build_key_add_installed(scan->key, scan->installed, name);
        scan_file(scan, ".", name);
    }
    for (const char *const *folder = scan->folders; *folder; folder++)
        scan_file(scan, *folder, name);
}

static bool follows_hash(const char *text, const char *word) {
    while (word > text && (word[-1] == ' ' || word[-1] == '\t'))
        word--;
    return word > text && word[-1] == '#';
}

// Open MPI's headers have such a line that says "#include it".
static bool is_on_comment_line(const char *text, const char *word) {
    while (word > text && word[-1] != '\n')
        word--;
    return g_str_has_prefix(word + strspn(word, " \t"), "//");
}

static char *word_at(const char *start) {
    size_t length = 0;
    while (g_ascii_isalnum(start[length]) || start[length] == '_')
        length++;
    return g_strndup(start, length);
}

// Such as `#define STD_HEADER(name) <cuda/std/name>`.
static void scan_toolkit_macros(IncludeScan *scan, const char *text) {
    if (!strstr(text, "<cuda/"))
        return;
    g_autoptr(GRegex) regex =
        g_regex_new("#\\s*define\\s+(\\w+)(\\(\\w*\\))?[ \\t]+<cuda/", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_hash_table_add(scan->toolkit_macros, g_match_info_fetch(match, 1));
}

// Reads `#include NAME` and `__has_include(NAME)`.
static void scan_text(IncludeScan *scan, const char *text, const char *own_folder) {
    if (scan->installed)
        scan_toolkit_macros(scan, text);
    for (const char *word = text; (word = strstr(word, "include")); word++) {
        bool is_directive = follows_hash(text, word);
        if (!is_directive && (word == text || word[-1] != '_'))
            continue;
        const char *operand = word + strlen("include");
        operand += g_str_has_prefix(operand, "_next") ? strlen("_next") : 0;
        operand += strspn(operand, " \t(");
        if (*operand != '"' && *operand != '<') {
            if (is_directive && scan->installed && !is_on_comment_line(text, word))
                g_hash_table_add(scan->naming_macros, word_at(operand));
            continue;
        }
        g_autofree char *name = g_strndup(operand + 1, strcspn(operand + 1, "\">\n"));
        if (own_folder && *operand == '"')
            scan_file(scan, own_folder, name);
        scan_name(scan, name);
    }
}

static GHashTable *new_set(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void build_key_add_installed(BuildKey *key, InstalledHeaders *installed, const char *name) {
    if (g_path_is_absolute(name))
        return;
    if (!g_hash_table_contains(installed->digests, name)) {
        g_autoptr(GHashTable) names = new_set();
        g_autoptr(GHashTable) files = new_set();
        IncludeScan scan = {build_key_new(name), (const char *const *)installed->folders,
                            .names = names, .files = files};
        scan_name(&scan, name);
        g_hash_table_insert(installed->digests, g_strdup(name), build_key_finish(scan.key));
    }
    build_key_add(key, g_hash_table_lookup(installed->digests, name));
}

static gboolean is_in_set(void *name, void *value, void *set) {
    (void)value;
    return g_hash_table_contains(set, name);
}

bool build_key_add_includes(BuildKey *key, const char *source, const char *const *folders,
                            InstalledHeaders *installed) {
    g_autoptr(GHashTable) names = new_set();
    g_autoptr(GHashTable) files = new_set();
    g_autoptr(GHashTable) naming_macros = new_set();
    g_autoptr(GHashTable) toolkit_macros = new_set();
    IncludeScan scan = {key, folders, installed, names, files, naming_macros, toolkit_macros};
    scan_text(&scan, source, NULL);
    g_hash_table_foreach_remove(naming_macros, is_in_set, toolkit_macros);
    bool is_unknowable = g_hash_table_size(naming_macros) > 0;
    if (is_unknowable) {
        g_autofree char *never_again = g_uuid_string_random();
        build_key_add(key, never_again);
    }
    return is_unknowable || g_hash_table_size(files) > 0;
}
