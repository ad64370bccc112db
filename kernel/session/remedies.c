#include "kernel/session/remedies.h"

#include <string.h>

#include "kernel/source/cell/lexer.h"

// Lines that only Python has.
static const char python_line[] =
    "^(import [\\w.]+( as \\w+)?(, *[\\w.]+( as \\w+)?)*|from [\\w.]+ import [^;]+|"
    "def \\w+\\([^;]*|(for [\\w, ()]+ in |with .* as |while |if |elif )[^;?{]*:|"
    "class \\w+\\([\\w., ]*\\):|print\\([^;]*\\)|"
    "(\\w+ = )?(np|plt|torch|cp|pd|os)\\.\\w[^;]*\\))\\s*(#.*)?$";

// The compilers' words for a mistake vary more than the line that they quote. A remedy may name
// its pattern's groups.
static const struct {
    const char *pattern, *remedy;
} remedies[] = {
    {"(?|invalid conversion from 'void\\*' to '([^']*?) ?(\\*+)'|"
     "type \"void \\*\" [^\"\\n]* type \"([^\"]*?) ?(\\*+)\")",
     "C++ does not convert a void * by itself, as C does: put (\\1 \\2) before it."},
    {"\\* *(const +)?restrict +\\w|\\[ *restrict\\b", "C++ has no restrict: write *__restrict__."},
    {"non-trivial designated initializers|(?m)(= *\\{|,|^ +\\S+:\\d+) *\\[[\\w' .]+\\] *=[^=]",
     "C++ has no [index] = in an initialiser: list the elements in order, or assign them after."},
    {"designator order for field|out-of-order initializers",
     "C++ takes .member = only in the order in which the struct declares its members."},
    {"\\b(int|float|double|char|long|unsigned)[ *]+(new|class|this|template|delete) *[=;,)[]",
     "\\2 is a keyword in C++: choose another name."},
    {"\\bmpi\\.h(: No such file|' file not found)",
     "Put MPI's mpicxx on PATH (sudo apt install libopenmpi-dev, or a cluster's module load), and "
     "run the file with mpirun -n 2 icuda run FILE."},
};

// The number of the first line that is Python, or 0. Strings and comments do not count.
static int find_python(const char *code) {
    g_autoptr(GRegex) regex = g_regex_new(python_line, G_REGEX_RAW, 0, NULL);
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, "", code);
    Span all = tokens_span(tokens);
    bool has_semicolon = span_has(all, ";");
    for (const Token *token = all.begin; token < all.end; token++) {
        if (token->kind != TOKEN_NAME || (token > all.begin && token[-1].line == token->line))
            continue;
        const char *start = code + token->offset;
        g_autofree char *line = g_strndup(start, strcspn(start, "\n"));
        // The other forms could be parts of C++ statements.
        bool is_certain = token_in(token, "import from def class") || !has_semicolon;
        if (g_regex_match(regex, line, 0, NULL) && is_certain)
            return token->line;
    }
    return 0;
}

void remedies_add(const char *code, const char *label, Error *err) {
    if (err->kind != ERROR_COMPILE)
        return;
    int line = find_python(code);
    if (line) {
        error_reword(err, g_strdup_printf("%s:%d: this is Python, and a cell here is CUDA C++\n"
                                          "To mix the two, switch to a Python kernel, run "
                                          "%%load_ext icuda, and start CUDA cells with %%%%icuda.",
                                          label, line));
        return;
    }
    g_autofree char *message = g_strdup(err->message);
    for (size_t i = 0; i < G_N_ELEMENTS(remedies); i++) {
        g_autoptr(GRegex) regex = g_regex_new(remedies[i].pattern, G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(regex, message, 0, &match))
            continue;
        g_autofree char *remedy = g_match_info_expand_references(match, remedies[i].remedy, NULL);
        error_add_line(err, "%s", remedy);
    }
}
