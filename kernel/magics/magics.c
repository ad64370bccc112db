#include "kernel/magics/magics.h"

#include <limits.h>
#include <string.h>

#include "kernel/cell/array_magic.h"
#include "kernel/cell/lexer.h"
#include "kernel/magics/magic.h"
#include "kernel/notebook/run.h"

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
    {"%check", "%check [on | off]", magic_check, 0, 1, true},
    {"%%check", "%%check", magic_check_cell, 0, 0, true},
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

static bool is_cell_magic(const char *line) {
    return g_str_has_prefix(line, "%%");
}

static bool check_inner_line(const char *line, Error *err) {
    const Row *row = find_row(line, err);
    if (row && is_cell_magic(line))
        return error_set(err, ERROR_USAGE, "%s must be the first line of its cell", row->name);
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

static bool invoke(Invocation call, const char *line, Error *err) {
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
    if (!row->run || call.word_count < row->fewest || call.word_count > MAX(row->most, 0))
        return error_set(err, ERROR_USAGE, "the form is %s", row->usage);
    return row->run(&call, err);
}

bool magics_run_line(Notebook *notebook, const char *line, Error *err) {
    return invoke((Invocation){.notebook = notebook}, line, err);
}

static bool is_plain_magic(const Token *token) {
    return token->kind == TOKEN_MAGIC && !array_magic_is(token);
}

static bool fail_at(const Token *magic, Error *err) {
    if (err->kind == ERROR_USAGE && !strstr(err->message, magic->label))
        error_add_line(err, "  %s:%d", magic->label, magic->line);
    return false;
}

static bool run_cell_magic(Notebook *notebook, const Token *magic, const char *text, Error *err) {
    const char *end = text + magic->offset + strlen(magic->text), *body = end + (*end == '\n');
    g_autoptr(GString) placed = g_string_new(NULL);
    for (const char *at = text; at < body; at++)
        if (*at == '\n')
            g_string_append_c(placed, '\n');
    Invocation call = {notebook, .body = body, .placed_body = g_string_append(placed, body)->str};
    return invoke(call, magic->text, err);
}

// The magics before the code run first, since they may change how it compiles.
bool magics_run_cell(Notebook *notebook, const char *text, Error *err) {
    g_autoptr(Cell) cell = cell_new(++notebook->serial);
    g_autoptr(Tokens) tokens = lex_cell(cell->strings, notebook->label, text);
    Span rest = tokens_span(tokens);
    for (; is_plain_magic(rest.begin); rest.begin++) {
        if (is_cell_magic(rest.begin->text))
            return run_cell_magic(notebook, rest.begin, text, err);
        if (!magics_run_line(notebook, rest.begin->text, err))
            return fail_at(rest.begin, err);
    }
    for (const Token *token = rest.begin; token < rest.end; token++)
        if (is_plain_magic(token) && !check_inner_line(token->text, err))
            return fail_at(token, err);
    return rest.begin == rest.end || run_code(notebook, cell, rest, err);
}
