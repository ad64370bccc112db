// The verdicts make up a constant string, which is read from the library without running it.
#include "kernel/magics/tune/tune_where.h"

#include <string.h>

#include "kernel/notebook/compilation.h"
#include "kernel/notebook/run.h"
#include "kernel/source/cell/lexer.h"
#include "runtime/shared/json.h"

static const char marker[] = "icuda_verdicts:";

// Definitions may name each other many times over, and each combination has them written out.
enum { DEPTH_LIMIT = 64, WORK_LIMIT_BYTES = 4 << 20 };

typedef struct {
    const TuneLine *line;
    const Scope *scope;
    Strings *strings;
    const Token *place;
    unsigned combination;
    GPtrArray *open; // The definitions that are being written out.
    size_t work_bytes;
} Substitution;

static bool is_too_large(const Substitution *with) {
    return with->work_bytes > WORK_LIMIT_BYTES;
}

// An expression keeps its meaning in parentheses, which a type cannot have.
static void add_value(const Substitution *with, const char *value, Tokens *out) {
    bool has_operator = strpbrk(value, "-+/%|^?<>*&") &&
                        g_regex_match_simple("[-+/%|^?]|<<|[*&]\\s*[\\w(]|>>\\s*\\w", value, 0, 0);
    tokens_add_code(out, with->strings, with->place, has_operator ? "(%s)" : "%s", value);
}

static bool substitute(Substitution *with, Span span, Tokens *out);

// A macro or a constant that is derived from a parameter follows it.
static bool add_derived(Substitution *with, const char *name, Tokens *out) {
    Item *macro = scope_find_kind(with->scope, name, ITEM_MACRO, SIDE_HOST);
    Item *item = macro ? macro : scope_find_kind(with->scope, name, ITEM_CONSTANT, SIDE_HOST);
    if (!item || g_ptr_array_find(with->open, item, NULL))
        return false;
    Span body = macro ? macro->macro->body : item->declaration.first.initializer;
    if (macro ? macro->macro->is_function_like : !token_is(body.begin++, "="))
        return false;
    if (with->open->len == DEPTH_LIMIT)
        with->work_bytes += WORK_LIMIT_BYTES;
    g_autoptr(Tokens) inside = tokens_new();
    g_ptr_array_add(with->open, item);
    bool is_derived = substitute(with, body, inside);
    g_ptr_array_remove(with->open, item);
    g_autofree char *text = span_text(tokens_span(inside));
    with->work_bytes += strlen(text);
    if (is_derived && macro)
        tokens_add_code(out, with->strings, with->place, "%s", text);
    else if (is_derived)
        tokens_add_code(out, with->strings, with->place, "static_cast<decltype(%s)>(%s)", name,
                        text);
    return is_derived;
}

// Returns whether any parameter occurs.
static bool substitute(Substitution *with, Span span, Tokens *out) {
    bool occurs = false;
    for (const Token *token = span.begin; token < span.end && !is_too_large(with); token++) {
        bool is_free =
            token->kind == TOKEN_NAME && (token == span.begin || !token_in(token - 1, ". -> ::"));
        const char *value =
            is_free ? tune_line_value(with->line, with->combination, token->text) : NULL;
        with->work_bytes += strlen(value ? value : token->text);
        if (value)
            add_value(with, value, out);
        if (value || (is_free && add_derived(with, token->text, out)))
            occurs = true;
        else
            tokens_add(out, token);
    }
    return occurs;
}

static Tokens *write_verdicts(Substitution *with, Span condition) {
    Tokens *code = tokens_new();
    tokens_add_code(code, with->strings, with->place, "{ constexpr static char icuda_kept[] = {");
    for (const char *letter = marker; *letter; letter++)
        tokens_add_code(code, with->strings, with->place, "'%c',", *letter);
    for (; with->combination < with->line->combinations; with->combination++) {
        tokens_add_code(code, with->strings, with->place, "(");
        substitute(with, condition, code);
        tokens_add_code(code, with->strings, with->place, ") ? '1' : '0',");
    }
    tokens_add_code(code, with->strings, with->place, "0}; puts(icuda_kept); }");
    return code;
}

static char *read_verdicts(const char *library, unsigned count, Error *err) {
    g_autofree char *bytes = NULL;
    gsize size = 0;
    const char *found = g_file_get_contents(library, &bytes, &size, NULL)
                            ? memmem(bytes, size, marker, strlen(marker))
                            : NULL;
    if (found && strlen(found) == strlen(marker) + count)
        return g_strdup(found + strlen(marker));
    error_set(err, ERROR_USAGE, "%%%%tune: --where takes one constant expression");
    return NULL;
}

char *tune_where(const Request *request, const Scope *scope, const TuneLine *line, Error *err) {
    if (!line->where)
        return g_strnfill(line->combinations, '1');
    g_autoptr(Cell) cell = cell_new(++request->notebook->serial);
    g_autoptr(Tokens) condition = lex_source(cell->strings, request->label, line->where);
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    Token place = {
        .sides = SIDE_BOTH, .line = 1, .label = strings_copy(cell->strings, request->label, -1)};
    Substitution with = {line, scope, cell->strings, &place, 0, open, 0};
    g_autoptr(Tokens) code = write_verdicts(&with, tokens_span(condition));
    if (is_too_large(&with)) {
        error_set(err, ERROR_USAGE,
                  "%%%%tune: --where may lead through %d definitions, and come to %d MiB when they "
                  "are written out for every combination",
                  DEPTH_LIMIT, WORK_LIMIT_BYTES >> 20);
        return NULL;
    }
    g_autoptr(Scope) staged = run_read(request, cell, tokens_span(code), scope, err);
    g_auto(Compilation) compilation = {0};
    if (staged && compilation_build(request, cell, staged, &compilation, err))
        return read_verdicts(json_get_string(compilation.library, "library"), line->combinations,
                             err);
    if (err->kind == ERROR_COMPILE) {
        g_autofree char *reason = error_headline(err);
        error_set(err, ERROR_USAGE, "%%%%tune: --where %s is no constant expression: %s",
                  line->where, reason);
    }
    return NULL;
}
