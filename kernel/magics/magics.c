#include "kernel/magics/magics.h"

#include <limits.h>
#include <string.h>

#include "kernel/cell/array_magic.h"
#include "kernel/cell/compiled_magics.h"
#include "kernel/cell/lexer.h"
#include "kernel/magics/journal.h"
#include "kernel/magics/magic.h"
#include "kernel/magics/state.h"

enum { ANY = INT_MAX, RAW = -1, NAME_LIMIT = 32, DEPTH_LIMIT = 16 };

typedef struct {
    const char *name, *usage, *summary;
    Magic *run;        // NULL for one that is compiled with the cell.
    int fewest, most;  // Words after the name; RAW if the line is not split.
    bool leading_only; // It changes what the rest of the cell compiles to.
} Row;

#define RUN_FLAGS "[-t] [-p] [-l ncu|nsys] [-a \"ARGS\"] [-c \"FLAGS\"]"

static const Row rows[] = {
    {"!", "!COMMAND", "runs a shell command", magic_shell, 0, RAW, false},
    {"%array", "%array [--order F] TYPE name[size]... [= value]", "declares a named device array",
     NULL, 0, RAW, false},
    {"%arrays", "%arrays", "lists device memory", magic_arrays, 0, 0, false},
    {"%%bash", "%%bash [--no-raise-error] [-s ARGS]", "runs the cell with bash", magic_script, 0,
     ANY, true},
    {"%cd", "%cd [-q] [FOLDER | -]", "changes the working folder", magic_cd, 0, ANY, false},
    {"%check", "%check [on | off]", "shows or switches the default check", magic_check, 0, 1, true},
    {"%%check", "%%check", "runs the cell under the full check", magic_check_cell, 0, 0, true},
    {"%compare", "%compare A B [--rtol R] [--atol A]", "fails unless two arrays agree", NULL, 0,
     RAW, false},
    {"%%cu", "%%cu " RUN_FLAGS, "the same as %%cuda", magic_cuda, 0, ANY, true},
    {"%%cuda", "%%cuda [--name FILE] " RUN_FLAGS,
     "runs a program that sees nothing of the notebook", magic_cuda, 0, ANY, true},
    {"%cuda_group_delete", "%cuda_group_delete -g GROUP", "forgets a group's files",
     magic_group_delete, 0, ANY, false},
    {"%cuda_group_run", "%cuda_group_run -g GROUP " RUN_FLAGS,
     "runs a group's files as one program", magic_group_run, 0, ANY, false},
    {"%%cuda_group_save", "%%cuda_group_save -n FILE -g GROUP",
     "keeps the cell as a file of a group", magic_group_save, 0, ANY, true},
    {"%%cuda_run", "%%cuda_run " RUN_FLAGS, "runs the files that %%cuda --name has saved",
     magic_cuda_run, 0, ANY, true},
    {"%device", "%device [N]", "lists the devices, or chooses one", magic_device, 0, 1, false},
    {"%env", "%env [NAME [= VALUE]]", "lists, shows or sets environment variables", magic_env, 0,
     RAW, false},
    {"%export", "%export FILE.cu", "writes the notebook as one file for nvcc", magic_export, 1, 1,
     false},
    {"%flags", "%flags [FLAGS | --clear]", "shows or replaces the compiler flags", magic_flags, 0,
     ANY, true},
    {"%forget", "%forget NAME...", "removes definitions and variables", magic_forget, 1, ANY,
     false},
    {"%free", "%free NAME... | --unnamed", "releases device memory", magic_free, 1, ANY, false},
    {"%help", "%help [MAGIC]", "lists the magics, or shows the form of one", magic_help, 0, 1,
     false},
    {"%kernels", "%kernels", "lists each kernel's registers and memory", magic_kernels, 0, 0,
     false},
    {"%load_ext", "%load_ext nvcc4jupyter", "does nothing: the plugin's magics are built in",
     magic_load_extension, 1, 1, false},
    {"%occupancy", "%occupancy KERNEL [--shared BYTES]", "plots occupancy over block sizes",
     magic_occupancy, 1, ANY, false},
    {"%pip", "%pip ARGS", "runs python3's pip", magic_pip, 0, RAW, false},
    {"%%program", "%%program [ARGS]", "runs the cell as a program with these arguments",
     magic_program, 0, ANY, true},
    {"%ptx", "%ptx KERNEL [--diff] [--from LINE]", "shows a kernel's PTX beside its source",
     magic_ptx, 1, ANY, false},
    {"%pwd", "%pwd", "shows the working folder", magic_pwd, 0, 0, false},
    {"%reload_ext", "%reload_ext nvcc4jupyter", "the same as %load_ext", magic_load_extension, 1, 1,
     false},
    {"%reset", "%reset", "forgets every definition, variable and array", magic_reset, 0, 1, true},
    {"%sass", "%sass KERNEL [--diff] [--from LINE]",
     "shows a kernel's machine code beside its source", magic_sass, 1, ANY, false},
    {"%save", "%save ARRAY[slices] FILE", "writes an array to a file", NULL, 0, RAW, false},
    {"%seed", "%seed N", "starts randu() and randn() again from a seed", magic_seed, 1, 1, false},
    {"%%sh", "%%sh [--no-raise-error] [-s ARGS]", "runs the cell with sh", magic_script, 0, ANY,
     true},
    {"%show", "%show ARRAY[slices] [--plot line|hist|heat|image]", "previews an array", NULL, 0,
     RAW, false},
    {"%time", "%time STATEMENT", "runs it and shows the wall time", magic_time, 0, RAW, true},
    {"%%time", "%%time", "runs the cell and shows the wall time", magic_time_cell, 0, 0, true},
    {"%timeit", "%timeit [--warm] [--bytes E] [--flops E] STATEMENT", "times it over many runs",
     NULL, 0, RAW, false},
    {"%%timeit", "%%timeit [--warm] [--bytes E] [--flops E]",
     "times the cell's statements over many runs", NULL, 0, RAW, true},
    {"%%tune", "%%tune NAME=v1,v2 ... [--where EXPR] [--rtol R] [--atol A]",
     "times the cell for each combination of these values", magic_tune, 0, RAW, true},
    {"%who", "%who", "lists the definitions and variables", magic_who, 0, 0, false},
    {"%%writefile", "%%writefile [-a] FILE", "writes the cell to a file, or appends it",
     magic_writefile, 1, 2, true},
};

bool magics_at(size_t index, MagicInfo *info) {
    if (index >= G_N_ELEMENTS(rows))
        return false;
    *info = (MagicInfo){rows[index].name, rows[index].usage, rows[index].summary};
    return true;
}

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

bool magic_misused(const Invocation *call, Error *err) {
    return error_set(err, ERROR_USAGE, "the form is %s", call->usage);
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
    call.usage = row->usage;
    call.line = rest;
    call.words = words;
    call.word_count = (int)g_strv_length(words);
    if (!row->run || call.word_count < row->fewest || call.word_count > MAX(row->most, 0))
        return magic_misused(&call, err);
    return row->run(&call, err);
}

bool magics_run_line(Notebook *notebook, const char *line, Error *err) {
    return invoke((Invocation){.notebook = notebook}, line, err);
}

static bool is_plain_magic(const Token *token) {
    return token->kind == TOKEN_MAGIC && !array_magic_is(token) && !compiled_magic_is(token);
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

// Notebooks that were written for Python put `# comments` above their shell lines.
static bool leads_to_magic(const Token *token) {
    while (token->kind == TOKEN_DIRECTIVE &&
           !token_is_directive(token, "include define undef if ifdef ifndef elif else endif "
                                      "pragma error warning line"))
        token++;
    return is_plain_magic(token);
}

// The magics before the code run first, since they may change how it compiles.
static bool run_cell(Notebook *notebook, const char *text, Error *err) {
    g_autoptr(Cell) cell = cell_new(++notebook->serial);
    g_autoptr(Tokens) tokens = lex_cell(cell->strings, notebook->label, text);
    Span rest = tokens_span(tokens);
    for (; leads_to_magic(rest.begin); rest.begin++) {
        if (rest.begin->kind == TOKEN_DIRECTIVE)
            continue;
        if (is_cell_magic(rest.begin->text))
            return run_cell_magic(notebook, rest.begin, text, err);
        if (!invoke((Invocation){notebook, .line_number = rest.begin->line}, rest.begin->text, err))
            return fail_at(rest.begin, err);
    }
    for (const Token *token = rest.begin; token < rest.end; token++) {
        bool is_misplaced =
            token > rest.begin && token->kind == TOKEN_MAGIC && is_cell_magic(token->text);
        if ((is_plain_magic(token) || is_misplaced) && !check_inner_line(token->text, err))
            return fail_at(token, err);
    }
    return rest.begin == rest.end || journal_run_code(notebook, cell, rest, err);
}

bool magics_run_cell(Notebook *notebook, const char *text, Error *err) {
    if (notebook->magics->depth > DEPTH_LIMIT)
        return error_set(err, ERROR_USAGE, "magics may nest %d deep", DEPTH_LIMIT);
    notebook->magics->depth++;
    bool ok = run_cell(notebook, text, err);
    notebook->magics->depth--;
    return ok;
}
