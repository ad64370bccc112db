#include "kernel/magics/magics.h"

#include <limits.h>
#include <string.h>

#include "kernel/magics/magic.h"

enum { ANY = INT_MAX, RAW = -1, NAME_LIMIT = 32 };

typedef struct {
    const char *name, *usage;
    Magic *run;        // NULL for one that is compiled with the cell.
    int fewest, most;  // Words after the name; RAW if the line is not split.
    bool leading_only; // It changes what the rest of the cell compiles to.
} Row;

static const Row rows[] = {
    {"!", "!COMMAND", magic_shell, 0, RAW, false},
    {"%array", "%array [--order F] TYPE name[size]... [= value]", NULL, 0, RAW, false},
    {"%arrays", "%arrays", magic_arrays, 0, 0, false},
    {"%device", "%device [N]", magic_device, 0, 1, false},
    {"%flags", "%flags [FLAGS | --clear]", magic_flags, 0, ANY, true},
    {"%forget", "%forget NAME...", magic_forget, 1, ANY, false},
    {"%free", "%free NAME... | --unnamed", magic_free, 1, ANY, false},
    {"%reset", "%reset", magic_reset, 0, 1, true},
    {"%who", "%who", magic_who, 0, 0, false},
};

static int edit_distance(const char *a, const char *b) {
    int costs[NAME_LIMIT + 1];
    size_t length = MIN(strlen(b), NAME_LIMIT);
    for (size_t j = 0; j <= length; j++)
        costs[j] = (int)j;
    for (size_t i = 0; a[i] && i < NAME_LIMIT; i++) {
        int diagonal = costs[0]++;
        for (size_t j = 1; j <= length; j++) {
            int replaced = diagonal + (a[i] != b[j - 1]);
            diagonal = costs[j];
            costs[j] = MIN(replaced, MIN(costs[j], costs[j - 1]) + 1);
        }
    }
    return costs[length];
}

static const Row *find_row(const char *line, Error *err) {
    g_autofree char *name = g_strndup(line, *line == '!' ? 1 : strcspn(line, " \t\r\n;"));
    const Row *nearest = &rows[1];
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        if (g_str_equal(name, row->name))
            return row;
        if (row->name[0] == '%' &&
            edit_distance(name, row->name) < edit_distance(name, nearest->name))
            nearest = row;
    }
    error_set(err, ERROR_USAGE, "there is no magic %s; the nearest is %s", name, nearest->name);
    return NULL;
}

bool magics_check_inner_line(const char *line, Error *err) {
    const Row *row = find_row(line, err);
    if (row && row->leading_only)
        return error_set(err, ERROR_USAGE, "%s must come before the cell's code", row->name);
    return row != NULL;
}

// A C programmer may well end the line with a semicolon or a comment.
static char **split_words(const char *line, Error *err) {
    g_auto(GStrv) parts = g_regex_split_simple("\\s*;?(\\s+//.*|^//.*)?$", line, 0, 0);
    char **words = NULL;
    g_autoptr(GError) cause = NULL;
    if (!parts[0] || !*parts[0])
        return g_new0(char *, 1);
    if (!g_shell_parse_argv(parts[0], NULL, &words, &cause))
        error_set(err, ERROR_USAGE, "%s", cause->message);
    return words;
}

bool magics_run_line(Notebook *notebook, const char *line, Error *err) {
    const Row *row = find_row(line, err);
    if (!row)
        return false;
    g_autofree char *rest = g_strstrip(g_strdup(line + strlen(row->name)));
    g_auto(GStrv) words = split_words(row->most == RAW ? "" : rest, err);
    if (!words)
        return false;
    Invocation call = {notebook, row->name, rest, words, (int)g_strv_length(words)};
    if (!row->run || call.word_count < row->fewest || call.word_count > MAX(row->most, 0))
        return error_set(err, ERROR_USAGE, "the form is %s", row->usage);
    return row->run(&call, err);
}
