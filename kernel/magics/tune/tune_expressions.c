#include "kernel/magics/tune/tune_expressions.h"

#include <math.h>
#include <string.h>

#include "kernel/source/cell/compiled_magics.h"
#include "kernel/source/cell/lexer.h"
#include "runtime/shared/json.h"

// Writing out. An expression, with a combination's values in place of the parameters.

// Definitions may name each other many times over, and each combination has them written out.
enum { DEPTH_LIMIT = 64, WORK_LIMIT_BYTES = 4 << 20 };

typedef struct {
    const TuneLine *line;
    const Scope *scope;
    Strings *strings;
    Token place;
    unsigned combination;
    GPtrArray *open; // The definitions that are being written out.
    size_t work_bytes;
} Substitution;

static bool is_too_large(const Substitution *with) {
    return with->work_bytes > WORK_LIMIT_BYTES;
}

static bool has_operator(const char *value) {
    return strpbrk(value, "-+/%|^?<>*&") &&
           g_regex_match_simple("[-+/%|^?]|<<|[*&]\\s*[\\w(]|>>\\s*\\w", value, 0, 0);
}

// An expression keeps its meaning in parentheses, which a type cannot have.
static void add_value(const Substitution *with, const char *value, Tokens *out) {
    tokens_add_code(out, with->strings, &with->place, has_operator(value) ? "(%s)" : "%s", value);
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
        tokens_add_code(out, with->strings, &with->place, "%s", text);
    else if (is_derived)
        tokens_add_code(out, with->strings, &with->place, "static_cast<decltype(%s)>(%s)", name,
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
            is_free ? tune_line_code(with->line, with->combination, token->text) : NULL;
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

static Substitution substitution_new(const Request *request, const Scope *scope,
                                     const TuneLine *line, Strings *strings) {
    Token place = {
        .sides = SIDE_BOTH, .line = 1, .label = strings_copy(strings, request->label, -1)};
    return (Substitution){line, scope, strings, place, .open = g_ptr_array_new()};
}

static void substitution_clear(Substitution *with) {
    g_ptr_array_unref(with->open);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Substitution, substitution_clear)

// NULL unless `text`, which `option` was given, can stand between parentheses.
static Tokens *lex_expression(const Substitution *with, const char *option, const char *text,
                              Error *err) {
    g_autoptr(Tokens) tokens = lex_source(with->strings, with->place.label, text);
    Span all = tokens_span(tokens);
    if (all.begin < all.end && all.begin->kind != TOKEN_DIRECTIVE && span_is_balanced(all) &&
        !lex_is_unclosed(all.end - 1))
        return g_steal_pointer(&tokens);
    error_set(err, ERROR_USAGE, "%%%%tune: %s takes a whole expression, not %s", option, text);
    return NULL;
}

static bool check_work(const Substitution *with, const char *option, Error *err) {
    return !is_too_large(with) ||
           error_set(err, ERROR_USAGE,
                     "%%%%tune: %s may lead through %d definitions, and come to %d MiB when they "
                     "are written out for every combination",
                     option, DEPTH_LIMIT, WORK_LIMIT_BYTES >> 20);
}

// Constants. The host's compiler works them out, and they are read from its library without
// running it.

static const char marker[16] = "icuda_constants";

static double *read_constants(const char *library, size_t count) {
    g_autofree char *bytes = NULL;
    gsize size = 0;
    if (!g_file_get_contents(library, &bytes, &size, NULL))
        return NULL;
    size_t whole = sizeof marker + count * sizeof(double);
    const char *found = memmem(bytes, size, marker, sizeof marker);
    return found && whole <= size - (size_t)(found - bytes)
               ? g_memdup2(found + sizeof marker, count * sizeof(double))
               : NULL;
}

// A new array of the `count` doubles in `list`, or NULL. `complaint` starts the error.
static double *evaluate(const Request *request, Cell *cell, const Substitution *with,
                        const Tokens *list, unsigned count, const char *complaint, Error *err) {
    g_autoptr(Tokens) code = tokens_new();
    tokens_add_code(
        code, with->strings, &with->place,
        "{ constexpr static struct { char icuda_mark[%zu]; double icuda_at[%u]; } icuda_found = {{",
        sizeof marker, count);
    for (const char *letter = marker; *letter; letter++)
        tokens_add_code(code, with->strings, &with->place, "'%c',", *letter);
    tokens_add_code(code, with->strings, &with->place, "}, {");
    tokens_add_span(code, tokens_span(list));
    tokens_add_code(code, with->strings, &with->place, "}}; printf(\"%%p\", &icuda_found); }");
    g_autoptr(Scope) staged = run_read(request, cell, tokens_span(code), with->scope, err);
    g_auto(Compilation) compilation = {0};
    if (staged && compilation_build(request, cell, staged, &compilation, err)) {
        double *values = read_constants(json_get_string(compilation.library, "library"), count);
        if (!values)
            error_set(err, ERROR_USAGE, "%%%%tune: %s", complaint);
        return values;
    }
    if (err->kind == ERROR_COMPILE) {
        g_autofree char *reason = error_headline(err);
        error_set(err, ERROR_USAGE, "%%%%tune: %s: %s", complaint, reason);
    }
    return NULL;
}

// --over

// Appends its value, and whether its type is an integer that is wider than an int.
static bool write_size(const Substitution *with, const char *text, Tokens *list, Error *err) {
    g_autoptr(Tokens) tokens = lex_expression(with, "--over", text, err);
    if (!tokens)
        return false;
    FOR_EACH (const TuneParameter, parameter, with->line->parameters)
        if (parameter != with->line->over && span_has(tokens_span(tokens), parameter->name))
            return error_set(err, ERROR_USAGE,
                             "%%%%tune: a size is the same for every variant, so it cannot use %s",
                             parameter->name);
    g_autofree char *plain = span_text(tokens_span(tokens));
    tokens_add_code(list, with->strings, &with->place, "static_cast<double>(");
    timeit_add_widened(with->strings, tokens_span(tokens), list);
    tokens_add_code(
        list, with->strings, &with->place,
        "), std::is_integral_v<decltype(+(%s))> && sizeof(%s) > sizeof(int) ? 1.0 : 0.0,", plain,
        plain);
    return true;
}

// A whole number is an integer however it was typed, so that 1e6 can be an array's length.
static const char *spell_size(Strings *strings, double value, bool is_wide) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    bool is_integer = value == floor(value) && fabs(value) < 0x1p63;
    g_ascii_formatd(digits, sizeof digits, is_integer ? "%.0f" : "%.17g", value);
    return strings_printf(strings, value < 0 ? "(%s%s)" : "%s%s", digits,
                          is_integer && is_wide ? "L" : "");
}

static bool add_size(TuneLine *line, guint index, double value, bool is_wide, Error *err) {
    const char *const *texts = (const char *const *)line->over->values->pdata;
    if (!isfinite(value))
        return error_set(err, ERROR_USAGE, "%%%%tune: the size %s is not finite", texts[index]);
    for (guint i = 0; i < index; i++)
        if (line->sizes[i].value == value)
            return error_set(err, ERROR_USAGE, "%%%%tune: %s and %s are the same size", texts[i],
                             texts[index]);
    line->sizes[index] = (TuneSize){value, spell_size(line->strings, value, is_wide)};
    return true;
}

bool tune_expressions_size(const Request *request, const Scope *scope, TuneLine *line, Error *err) {
    if (!line->over)
        return true;
    g_autoptr(Cell) cell = cell_new(++request->notebook->serial);
    g_auto(Substitution) with = substitution_new(request, scope, line, cell->strings);
    g_autoptr(Tokens) list = tokens_new();
    FOR_EACH (const char, text, line->over->values)
        if (!write_size(&with, text, list, err))
            return false;
    guint count = line->over->values->len;
    g_autofree double *found = evaluate(request, cell, &with, list, 2 * count,
                                        "a size of --over is no constant number", err);
    line->sizes = g_new0(TuneSize, count);
    for (size_t i = 0; found && i < count; i++)
        if (!add_size(line, (guint)i, found[2 * i], found[2 * i + 1] != 0, err))
            return false;
    return found;
}

// --where

double *tune_expressions_choose(const Request *request, const Scope *scope, const TuneLine *line,
                                Error *err) {
    if (!line->where) {
        double *all = g_new(double, line->combinations);
        for (unsigned i = 0; i < line->combinations; i++)
            all[i] = 1;
        return all;
    }
    g_autoptr(Cell) cell = cell_new(++request->notebook->serial);
    g_auto(Substitution) with = substitution_new(request, scope, line, cell->strings);
    g_autoptr(Tokens) condition = lex_expression(&with, "--where", line->where, err),
                      list = tokens_new();
    if (!condition)
        return NULL;
    for (; with.combination < line->combinations; with.combination++) {
        tokens_add_code(list, with.strings, &with.place, "(");
        substitute(&with, tokens_span(condition), list);
        tokens_add_code(list, with.strings, &with.place, ") ? 1.0 : 0.0,");
    }
    g_autofree char *complaint =
        g_strdup_printf("--where %s is no constant expression", line->where);
    return check_work(&with, "--where", err)
               ? evaluate(request, cell, &with, list, line->combinations, complaint, err)
               : NULL;
}

// --bytes and --flops

static bool write_amount(Substitution *with, const char *option, const char *text, Tokens *out,
                         Error *err) {
    if (!text)
        return true;
    g_autoptr(Tokens) typed = lex_expression(with, option, text, err);
    if (!typed)
        return false;
    substitute(with, tokens_span(typed), out);
    with->work_bytes *= with->line->combinations;
    bool ok = check_work(with, option, err);
    with->work_bytes = 0;
    return ok;
}

bool tune_expressions_add_amounts(const Request *request, const Scope *scope, const TuneLine *line,
                                  unsigned combination, Strings *strings, Tokens *out, Error *err) {
    g_auto(Substitution) with = substitution_new(request, scope, line, strings);
    with.combination = combination;
    g_autoptr(Tokens) bytes = tokens_new(), flops = tokens_new();
    if (!write_amount(&with, "--bytes", line->bytes, bytes, err) ||
        !write_amount(&with, "--flops", line->flops, flops, err))
        return false;
    tokens_add_code(out, strings, &with.place, "; IcudaAmounts " TRIAL_AMOUNTS " =");
    timeit_add_amounts(strings, &with.place, tokens_span(bytes), tokens_span(flops), out);
    tokens_add_code(out, strings, &with.place, ";");
    return true;
}
