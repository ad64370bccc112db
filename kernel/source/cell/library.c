#include "kernel/source/cell/library.h"

#include <string.h>
#include <sys/stat.h>

// The search gives up on a folder that is mostly data.
enum { LARGE_BYTES = 1 << 20, MOST_ENTRIES = 4096 };

typedef struct {
    size_t header_bytes, entries;
} Survey;

static bool is_header(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && word_in(dot + 1, "h hh hpp hxx cuh inl ipp");
}

static void survey_folder(Survey *survey, const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && survey->header_bytes < LARGE_BYTES &&
                           survey->entries++ < MOST_ENTRIES && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat file;
        if (name[0] == '.' || stat(path, &file) != 0)
            continue;
        if (S_ISDIR(file.st_mode))
            survey_folder(survey, path);
        else if (is_header(name))
            survey->header_bytes += (size_t)file.st_size;
    }
}

// One library may be spread over several folders, and its headers must all be treated alike.
static void survey_library(Survey *survey, const char *const *folders, const char *library) {
    for (; *folders; folders++) {
        g_autofree char *root = g_build_filename(*folders, library, NULL);
        survey_folder(survey, root);
    }
}

// As kittens.cuh does, a header may gather the folders that lie beside it.
static void survey_gathered(Survey *survey, const char *path) {
    g_autofree char *text = NULL, *beside = g_path_get_dirname(path);
    g_autoptr(GRegex) include =
        g_regex_new("^#include \"(\\w+)/", G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    for (g_regex_match(include, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        char *folder = g_match_info_fetch(match, 1);
        if (g_hash_table_add(seen, folder))
            survey_library(survey, (const char *[]){beside, NULL}, folder);
    }
}

bool library_has_header(const char *const *folders, const char *name, const char *path) {
    g_autofree char *library = g_strndup(name, strcspn(name, "/"));
    Survey survey = {0};
    if (!strchr(name, '/'))
        survey_gathered(&survey, path);
    else if (g_ascii_isalpha(name[0]))
        survey_library(&survey, folders, library);
    return survey.header_bytes >= LARGE_BYTES;
}

GPtrArray *library_list_includes(const Scope *scope) {
    GPtrArray *includes = g_ptr_array_new();
    const GPtrArray *everywhere = scope ? scope_owned_by(scope, OWNER_EVERYTHING) : NULL;
    FOR_EACH (Item, item, everywhere)
        if (item->kind == ITEM_INCLUDE && item_span(item).begin->includes_library)
            g_ptr_array_add(includes, item);
    return includes;
}

bool library_owns_name(const Scope *scope, const char *name) {
    g_autoptr(GPtrArray) includes = library_list_includes(scope);
    FOR_EACH (const Item, include, includes) {
        const char *header = item_name(include) + strlen("<");
        g_autofree char *library = g_strndup(header, strcspn(header, "/.>"));
        g_autofree char *capitals = g_ascii_strup(library, -1);
        if (g_str_equal(name, library) ||
            (g_str_has_prefix(name, capitals) && name[strlen(capitals)] == '_'))
            return true;
    }
    return false;
}
