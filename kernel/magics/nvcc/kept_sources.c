#include "kernel/magics/nvcc/kept_sources.h"

#include <string.h>

#include "kernel/compile/flags.h"
#include "kernel/magics/files.h"
#include "kernel/magics/nvcc/mpi_flags.h"
#include "kernel/magics/sources.h"
#include "kernel/notebook/run.h"
#include "kernel/source/cell/inclusion.h"
#include "kernel/source/cell/lexer.h"
#include "runtime/shared/json.h"

// A comment to a shell, and past the end of an object to a linker.
#define MARK "\n# icuda's sources: "

json_t *kept_sources_new(void) {
    return json_pack("{s:[], s:[], s:b}", "flags", "files", "is_cuda", false);
}

void kept_sources_define(json_t *macros, const char *definition) {
    g_autofree char *name = g_strndup(definition, strcspn(definition, "=("));
    json_object_set_new(macros, name, json_text(definition));
}

static const json_t *find_file(const json_t *files, const char *name) {
    size_t i;
    const json_t *file;
    json_array_foreach (files, i, file)
        if (g_str_equal(json_get_string(file, "name"), name))
            return file;
    return NULL;
}

// Takes `file`. The program is one text, in which a name can stand for only one header.
static bool keep_file(json_t *files, json_t *file, Error *err) {
    json_auto_t *owned = file;
    const char *name = json_get_string(file, "name");
    const json_t *namesake = find_file(files, name);
    if (!namesake)
        json_array_append(files, file);
    return !namesake ||
           g_str_equal(json_get_string(namesake, "text"), json_get_string(owned, "text")) ||
           error_set(err, ERROR_UNSUPPORTED,
                     "with no GPU, a program cannot hold two versions of %s", name);
}

// Makefiles often name the system's or the toolkit's folder, whose headers are not the project's.
static bool is_installed(const char *folder) {
    g_autofree char *runtime = g_build_filename(folder, "cuda_runtime.h", NULL);
    return g_str_has_prefix(folder, "/usr/") || g_file_test(runtime, G_FILE_TEST_EXISTS);
}

static char *find_header(const Token *directive, const char *name, const char *const *folders) {
    g_autofree char *beside = g_path_get_dirname(directive->label);
    const char *folder = strchr(directive->text, '"') ? beside : *folders++;
    for (; folder; folder = *folders++) {
        g_autofree char *path = g_path_is_absolute(name) || g_str_equal(folder, ".")
                                    ? g_strdup(name)
                                    : g_build_filename(folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            (folder == beside || !is_installed(folder)))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static bool add_file(json_t *files, const char *name, const char *path, bool is_header,
                     json_t *macros, const char *const *folders, Error *err) {
    g_autofree char *text = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(path, &text, NULL, &cause))
        return error_set(err, ERROR_USAGE, "%s", cause->message);
    size_t count = json_array_size(files);
    if (!keep_file(files,
                   json_pack("{s:o, s:o, s:o, s:b, s:O}", "name", json_text(name), "label",
                             json_text(path), "text", json_text(text), "is_header", is_header,
                             "macros", macros),
                   err))
        return false;
    if (json_array_size(files) == count)
        return true;
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_source(strings, path, text);
    Span all = tokens_span(tokens);
    for (const Token *token = all.begin; token < all.end; token++) {
        g_autofree char *header =
            token_is_directive(token, "include") ? inclusion_header_name(token) : NULL;
        g_autofree char *found = header ? find_header(token, header, folders) : NULL;
        if (found && !add_file(files, header, found, true, macros, folders, err))
            return false;
    }
    return true;
}

bool kept_sources_add(json_t *kept, const char *path, json_t *macros,
                      const char *const *include_folders, Error *err) {
    g_autofree char *name = g_strconcat(path, sources_is_compiled(path) ? "" : ".cu", NULL);
    return add_file(json_object_get(kept, "files"), name, path, false, macros, include_folders,
                    err);
}

// The sources share one copy of each header, the system's too.
static bool is_shared(const char *macro, const json_t *file, const json_t *other) {
    g_autofree char *word = g_strdup_printf("\\b%s\\b", macro);
    return macro[0] == '_' || g_str_equal(macro, "NDEBUG") ||
           (g_str_equal(json_get_string(file, "name"), json_get_string(other, "name")) &&
            g_regex_match_simple(word, json_get_string(file, "text"), G_REGEX_RAW, 0));
}

// A macro of `file` that `other` needs as well and does not have alike, or NULL.
static const char *find_conflict(const json_t *file, const json_t *other) {
    const char *name;
    json_t *definition;
    json_object_foreach (json_object_get(file, "macros"), name, definition)
        if (!json_equal(definition, json_object_get(json_object_get(other, "macros"), name)) &&
            is_shared(name, file, other))
            return name;
    return NULL;
}

static bool check_macros(const json_t *files, const json_t *file, Error *err) {
    size_t i;
    const json_t *other;
    json_array_foreach (files, i, other) {
        const char *macro = find_conflict(file, other);
        if (macro || (macro = find_conflict(other, file)))
            return error_set(
                err, ERROR_UNSUPPORTED,
                "with no GPU, a program's sources share their headers, so each needs the same -D%s",
                macro);
    }
    return true;
}

bool kept_sources_merge(json_t *kept, const json_t *other, Error *err) {
    json_t *files = json_object_get(kept, "files"), *file;
    if (json_get_bool(other, "is_cuda"))
        json_object_set_new(kept, "is_cuda", json_true());
    json_array_extend(json_object_get(kept, "flags"), json_object_get(other, "flags"));
    size_t i;
    json_array_foreach (json_object_get(other, "files"), i, file)
        if (!check_macros(files, file, err) || !keep_file(files, json_incref(file), err))
            return false;
    return true;
}

bool kept_sources_append(const json_t *kept, const char *path, Error *err) {
    char *json = json_dumps(kept, JSON_COMPACT);
    g_autofree char *line = g_strconcat(MARK, json, NULL);
    free(json);
    return files_write(path, line, true, err);
}

json_t *kept_sources_read(const char *path) {
    g_autoptr(GMappedFile) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, false, NULL) : NULL;
    const char *bytes = file ? g_mapped_file_get_contents(file) : NULL;
    size_t size = bytes ? g_mapped_file_get_length(file) : 0;
    const char *line = size ? memrchr(bytes, '\n', size) : NULL;
    size_t length = line ? size - (size_t)(line - bytes) : 0;
    if (length < strlen(MARK) || memcmp(line, MARK, strlen(MARK)) != 0)
        return NULL;
    return json_loadb(line + strlen(MARK), length - strlen(MARK), 0, NULL);
}

// Running them

// A notebook reads the program through a pipe, where a question would wait in the buffer.
static const SourceFile as_on_a_terminal = {
    "buffering.cu", "buffering.cu",
    .text =
        "#include <stdio.h>\n"
        "int icuda_buffering = setvbuf(stdin, 0, _IOLBF, 0) + setvbuf(stdout, 0, _IOLBF, 0);\n"};

// Those that all the files have alike can be flags, and so reach the system's headers.
static json_t *find_common_macros(const json_t *files) {
    json_t *common = json_copy(json_object_get(json_array_get(files, 0), "macros")), *definition;
    size_t i;
    const json_t *file;
    const char *name;
    void *next;
    json_array_foreach (files, i, file)
        json_object_foreach_safe (common, next, name, definition)
            if (!json_equal(definition, json_object_get(json_object_get(file, "macros"), name)))
                json_object_del(common, name);
    return common;
}

static const char *define_own_macros(Strings *strings, const json_t *file, const json_t *common) {
    g_autoptr(GString) lines = g_string_new(NULL);
    const char *name;
    json_t *definition;
    json_object_foreach (json_object_get(file, "macros"), name, definition)
        if (json_is_string(definition) && !json_object_get(common, name))
            flags_write_define(lines, json_string_value(definition));
    return strings_copy(strings, lines->str, -1);
}

static GArray *list_files(Strings *strings, const json_t *kept, const json_t *common) {
    GArray *list = g_array_new(false, false, sizeof(SourceFile));
    size_t i;
    const json_t *file;
    json_array_foreach (json_object_get(kept, "files"), i, file) {
        SourceFile entry = {json_get_string(file, "name"), json_get_string(file, "label"),
                            json_get_string(file, "text"), json_get_bool(file, "is_header"),
                            define_own_macros(strings, file, common)};
        g_array_append_val(list, entry);
    }
    return list;
}

static char **list_flags(const json_t *kept, json_t *macros) {
    g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
    size_t i;
    const char *name;
    const json_t *word;
    json_object_foreach (macros, name, word)
        g_strv_builder_add_many(flags, "-D", json_get_string(macros, name), NULL);
    json_array_foreach (json_object_get(kept, "flags"), i, word)
        if (json_is_string(word))
            g_strv_builder_add(flags, json_string_value(word));
    return g_strv_builder_end(flags);
}

// `lead` may be NULL.
static Tokens *join(Notebook *notebook, const json_t *kept, const json_t *common_macros,
                    const SourceFile *lead, Strings *strings) {
    g_autoptr(GArray) files = list_files(strings, kept, common_macros);
    for (guint i = 0; i < files->len; i++) {
        const SourceFile *file = &g_array_index(files, SourceFile, i);
        json_object_set_new(notebook->sources, file->label, json_text(file->text));
    }
    g_array_prepend_vals(files, lead, lead != NULL);
    return sources_join(strings, files);
}

Tokens *kept_sources_join(Notebook *notebook, const json_t *kept, Strings *strings) {
    return join(notebook, kept, NULL, NULL, strings);
}

bool kept_sources_run(const Request *request, const char *path, Error *err) {
    Notebook *notebook = request->notebook;
    json_auto_t *kept = kept_sources_read(path);
    const json_t *files = json_object_get(kept, "files");
    json_auto_t *macros = find_common_macros(files);
    g_auto(GStrv) flags = list_flags(kept, macros);
    if (json_array_size(files) == 0)
        return error_set(err, ERROR_USAGE, "%s is damaged; build it again", path);
    if (!compiler_set_flags(notebook->compiler, (const char *const *)flags, err))
        return false;
    Request own = *request;
    own.label = json_get_string(json_array_get(files, 0), "label");
    g_autoptr(Cell) cell = cell_new(++notebook->serial);
    g_autoptr(Tokens) tokens = join(notebook, kept, macros, &as_on_a_terminal, cell->strings);
    ProgramOptions options = {notebook->arguments, .is_isolated = true, .name = path};
    return mpi_flags_add(request, tokens_span(tokens), err) &&
           run_program_tokens(&own, cell, tokens_span(tokens), &options, err);
}
