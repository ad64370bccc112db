#include "kernel/magics/magics.h"

#include <limits.h>
#include <string.h>

#include "kernel/magics/magic.h"
#include "kernel/magics/manual.h"
#include "kernel/source/cell/compiled_magics.h"
#include "kernel/source/cell/spelling.h"

enum { ANY = INT_MAX, RAW = -1 };

typedef struct {
    const char *name;
    Magic *run;
    int fewest, most;  // Words after the name; RAW if the line is not split.
    bool leading_only; // It changes what the rest of the cell compiles to.
} Row;

// Each has its form, its options and an example in docs/magics.md. A magic that takes host
// expressions is a row in kernel/source/cell/compiled_magics.c instead.
static const Row rows[] = {
    {"!", magic_shell, 0, RAW, false},
    {"%arrays", magic_arrays, 0, 0, false},
    {"%%bash", magic_script, 0, ANY, true},
    {"%cd", magic_cd, 0, ANY, false},
    {"%check", magic_check, 0, 1, true},
    {"%%check", magic_check_cell, 0, 0, true},
    {"%%cu", magic_cuda, 0, ANY, true},
    {"%%cuda", magic_cuda, 0, ANY, true},
    {"%cuda_group_delete", magic_group_delete, 0, ANY, false},
    {"%cuda_group_run", magic_group_run, 0, ANY, false},
    {"%%cuda_group_save", magic_group_save, 0, ANY, true},
    {"%%cuda_run", magic_cuda_run, 0, ANY, true},
    {"%device", magic_device, 0, 1, false},
    {"%env", magic_env, 0, RAW, false},
    {"%export", magic_export, 1, ANY, false},
    {"%flags", magic_flags, 0, ANY, true},
    {"%forget", magic_forget, 1, ANY, false},
    {"%free", magic_free, 1, ANY, false},
    {"%help", magic_help, 0, 1, false},
    {"%kernels", magic_kernels, 0, 0, false},
    {"%load_ext", magic_load_extension, 1, 1, false},
    {"%occupancy", magic_occupancy, 1, ANY, false},
    {"%pip", magic_pip, 0, RAW, false},
    {"%%profile", magic_profile_cell, 0, 0, true},
    {"%%program", magic_program, 0, ANY, true},
    {"%ptx", magic_ptx, 1, ANY, false},
    {"%pwd", magic_pwd, 0, 0, false},
    {"%reload_ext", magic_load_extension, 1, 1, false},
    {"%reset", magic_reset, 0, 1, true},
    {"%sass", magic_sass, 1, ANY, false},
    {"%seed", magic_seed, 1, 1, false},
    {"%set", magic_set, 0, RAW, true},
    {"%%sh", magic_script, 0, ANY, true},
    {"%time", magic_time, 0, RAW, true},
    {"%%time", magic_time, 0, 0, true},
    {"%%tune", magic_tune, 0, RAW, true},
    {"%who", magic_who, 0, 0, false},
    {"%%writefile", magic_writefile, 1, 2, true},
};

const char *magics_name_at(size_t index) {
    return index < G_N_ELEMENTS(rows) ? rows[index].name
                                      : compiled_magic_name_at(index - G_N_ELEMENTS(rows));
}

static const char *nearest_magic(const char *typed) {
    const char *nearest = NULL, *name;
    for (size_t i = 0; (name = magics_name_at(i)); i++)
        if (*name == '%' &&
            (!nearest || spelling_distance(typed, name) < spelling_distance(typed, nearest)))
            nearest = name;
    return nearest;
}

static const Row *find_row(const char *line, Error *err) {
    g_autofree char *name = g_strndup(line, magic_name_length(line));
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++)
        if (g_str_equal(name, row->name))
            return row;
    error_set(err, ERROR_USAGE, "there is no magic %s; the nearest is %s", name,
              nearest_magic(name));
    return NULL;
}

bool magics_is_for_cell(const char *line) {
    return g_str_has_prefix(line, "%%");
}

bool magics_check_inner_line(const char *line, Error *err) {
    g_autofree char *name = g_strndup(line, magic_name_length(line));
    if (magics_is_for_cell(name) && manual_find(name))
        return error_set(err, ERROR_USAGE, "%s must be the first line of its cell", name);
    const Row *row = find_row(line, err);
    if (row && row->leading_only)
        return error_set(err, ERROR_USAGE, "%s must come before the cell's code", name);
    return row != NULL;
}

// Where a `//` starts a word outside quotes, or the line's end.
static const char *find_comment(const char *line) {
    const char *at = line;
    for (char quote = '\0'; *at; at++) {
        if (!quote && at[0] == '/' && at[1] == '/' && (at == line || g_ascii_isspace(at[-1])))
            break;
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
    }
    return at;
}

// A C programmer may well end the line with a semicolon or a comment.
static char **split_words(const char *line, Error *err) {
    g_autofree char *text = g_strchomp(g_strndup(line, (size_t)(find_comment(line) - line)));
    if (g_str_has_suffix(text, ";"))
        text[strlen(text) - 1] = '\0';
    char **words = NULL;
    g_autoptr(GError) cause = NULL;
    if (!*text)
        return g_new0(char *, 1);
    if (!g_shell_parse_argv(text, NULL, &words, &cause))
        error_set(err, ERROR_USAGE, "%s", cause->message);
    return words;
}

bool magics_invoke(Invocation call, const char *line, Error *err) {
    const Row *row = find_row(line, err);
    if (!row)
        return false;
    g_autofree char *rest = g_strstrip(g_strdup(line + strlen(row->name)));
    g_auto(GStrv) words = split_words(row->most == RAW ? "" : rest, err);
    if (!words)
        return false;
    call.name = row->name;
    call.line = rest;
    call.words = words;
    call.word_count = (int)g_strv_length(words);
    if (call.word_count < row->fewest || call.word_count > MAX(row->most, 0))
        return magic_misused(&call, err);
    return row->run(&call, err);
}
