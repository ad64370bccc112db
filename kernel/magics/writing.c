// The magics that write source files: %%writefile and %export.
#include <string.h>

#include "kernel/magics/export/export_kernels.h"
#include "kernel/magics/export/export_operator.h"
#include "kernel/magics/export/export_torch.h"
#include "kernel/magics/files.h"
#include "kernel/magics/magic.h"

bool magic_writefile(const Invocation *call, Error *err) {
    bool appends = false;
    g_autofree char *path = NULL;
    for (char **word = call->words; *word; word++) {
        if (word_in(*word, "-a --append"))
            appends = true;
        else if (path || **word == '-')
            return magic_misused(call, err);
        else
            path = files_expand_home(*word);
    }
    if (!path)
        return magic_misused(call, err);
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);
    // IPython ends every cell with a newline, so that what is appended starts a line.
    bool is_open = *call->body && !g_str_has_suffix(call->body, "\n");
    g_autofree char *text = g_strconcat(call->body, is_open ? "\n" : "", NULL);
    if (!files_write(path, text, appends, err))
        return false;
    frontend_printf(&call->request->frontend, STREAM_STDOUT, "%s %s\n",
                    !exists   ? "Writing"
                    : appends ? "Appending to"
                              : "Overwriting",
                    path);
    return true;
}

// %export

typedef struct {
    const Request *request;
    const char *option; // "--torch", "--kernels", or NULL for the whole notebook.
    GPtrArray *kernels;
    char *path;
} ExportLine;

static void export_line_clear(ExportLine *line) {
    g_ptr_array_unref(line->kernels);
    g_free(line->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ExportLine, export_line_clear)

// A kernel's name has no dot or slash, unless it is in its arguments.
static bool is_file(const char *word) {
    return strpbrk(word, "./") && !g_str_has_suffix(word, ">") && !g_str_has_suffix(word, ")");
}

// Takes the next word, or as many as it needs to close the brackets of `fill<int, 3>`.
static char *take_kernel(char ***word) {
    GString *name = g_string_new(NULL);
    int depth = 0;
    for (;; ++*word) {
        g_string_append_printf(name, "%s%s", name->len ? " " : "", **word);
        for (const char *at = **word; *at; at++)
            depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (depth <= 0 || !(*word)[1])
            break;
    }
    if (g_str_has_suffix(name->str, ",")) // Commas may part the names.
        g_string_truncate(name, name->len - 1);
    return g_string_free(name, FALSE);
}

static bool read_export_line(const Invocation *call, ExportLine *line, Error *err) {
    for (char **word = call->words; *word; word++) {
        if (word_in(*word, "--torch --kernels") && !line->option)
            line->option = *word;
        else if (call->word_count == 1 || (is_file(*word) && !line->path))
            line->path = files_expand_home(*word);
        else if (is_file(*word) || **word == '-')
            return magic_misused(call, err);
        else
            g_ptr_array_add(line->kernels, take_kernel(&word));
    }
    bool has_kernels = line->kernels->len > 0;
    if (line->option ? g_str_equal(line->option, "--torch") && !has_kernels : has_kernels)
        return magic_misused(call, err);
    return true;
}

// It would be easy to write over the notebook.
static bool check_ending(const ExportLine *line, const char *endings, const char *wanted,
                         Error *err) {
    const char *dot = line->path ? strrchr(line->path, '.') : NULL;
    if (!line->path || (dot && word_in(dot, endings)))
        return true;
    return error_set(err, ERROR_USAGE, "%%export%s%s writes a %s file, not %s",
                     line->option ? " " : "", line->option ? line->option : "", wanted, line->path);
}

// A file that the user has not named may be replaced only if it is an earlier export.
static bool choose_path(ExportLine *line, const char *name, const char *ending, Error *err) {
    if (line->path)
        return true;
    g_autofree char *stem = g_strndup(name, strcspn(name, "<(")), *old = NULL;
    const char *colon = strrchr(stem, ':');
    line->path = g_strconcat(g_strstrip(colon ? (char *)colon + 1 : stem), ending, NULL);
    if (!g_file_test(line->path, G_FILE_TEST_IS_REGULAR) ||
        (g_file_get_contents(line->path, &old, NULL, NULL) &&
         g_str_has_prefix(old, EXPORT_HEADING)))
        return true;
    return error_set(err, ERROR_USAGE,
                     "%s exists and is no export: name a file, or name this one to replace it",
                     line->path);
}

// `lead` goes before the export's command, if it has one.
static bool write_export(const ExportLine *line, const Export *export, const char *lead,
                         Error *err) {
    if (!files_write(line->path, export->source->str, false, err))
        return false;
    const Frontend *frontend = &line->request->frontend;
    frontend_printf(frontend, STREAM_STDOUT, "Wrote %s.%s%s\n", line->path,
                    *export->command ? lead : "", export->command);
    FOR_EACH (const char, file, export->data_files)
        frontend_printf(frontend, STREAM_STDOUT,
                        "Wrote %s, which it reads from its working folder.\n", file);
    FOR_EACH (const char, caveat, export->caveats)
        frontend_printf(frontend, STREAM_STDERR, "%s\n", caveat);
    return true;
}

static bool write_notebook(const ExportLine *line, Error *err) {
    g_auto(Export) export = {0};
    return check_ending(line, ".cu", ".cu", err) &&
           export_make(&export, line->request, line->path, err) &&
           write_export(line, &export, " Build it with: ", err);
}

static bool write_kernels(ExportLine *line, Error *err) {
    g_auto(Export) export = {0};
    return check_ending(line, ".cuh .h .hpp", ".cuh", err) &&
           export_kernels_make(&export, line->request, line->kernels, err) &&
           choose_path(line, line->kernels->len ? line->kernels->pdata[0] : "kernels", ".cuh",
                       err) &&
           write_export(line, &export, " Compile it with: ", err);
}

static bool write_operators(ExportLine *line, Error *err) {
    if (!check_ending(line, ".cu", ".cu", err))
        return false;
    g_autoptr(GPtrArray) operators = export_operators_find(line->request, line->kernels, err);
    g_auto(Export) export = {0};
    return operators && choose_path(line, line->kernels->pdata[0], ".cu", err) &&
           export_torch_make(&export, line->request, operators, line->path, err) &&
           write_export(line, &export, " In Python:\n", err);
}

bool magic_export(const Invocation *call, Error *err) {
    g_auto(ExportLine) line = {call->request, .kernels = g_ptr_array_new_with_free_func(g_free)};
    if (!read_export_line(call, &line, err))
        return false;
    if (!line.option)
        return write_notebook(&line, err);
    return g_str_equal(line.option, "--torch") ? write_operators(&line, err)
                                               : write_kernels(&line, err);
}
