#include "kernel/magics/tune/tune_line.h"

#include <math.h>
#include <string.h>

#include "kernel/source/cell/lexer.h"

static bool starts_option(const Token *token) {
    return token_is(token, "--") && token[1].kind == TOKEN_NAME && !token[1].spaced;
}

static bool starts_parameter(const Token *token) {
    return token->kind == TOKEN_NAME && token_is(token + 1, "=");
}

static bool ends_clause(const Token *token) {
    return token->kind == TOKEN_END || token_is(token, ";") || starts_option(token) ||
           starts_parameter(token);
}

// The commas of `Tile<8, 4>` are the value's own.
static const Token *end_of_value(const Token *token) {
    while (!ends_clause(token) && !token_is(token, ","))
        token = token_skip_with_angles(token);
    return token;
}

static const char *text_of(TuneLine *line, Span span) {
    g_autofree char *text = span_text(span);
    size_t length = strlen(text);
    bool is_quoted = span.end == span.begin + 1 && length >= 2 && text[length - 1] == *text &&
                     (*text == '"' || (*text == '\'' && length > strlen("'\\n'")));
    return is_quoted ? strings_copy(line->strings, text + 1, (gssize)length - 2)
                     : strings_copy(line->strings, text, -1);
}

static void free_parameter(void *data) {
    TuneParameter *parameter = data;
    g_ptr_array_unref(parameter->values);
    g_free(parameter);
}

static bool read_parameter(TuneLine *line, const Token **next, Error *err) {
    const char *name = (*next)++->text;
    if (tune_line_value(line, 0, name))
        return error_set(err, ERROR_USAGE, "%%%%tune: %s is given twice", name);
    if (line->parameters->len == TUNE_MAX_PARAMETERS)
        return error_set(err, ERROR_USAGE, "%%%%tune takes at most %d parameters",
                         TUNE_MAX_PARAMETERS);
    TuneParameter *parameter = g_new(TuneParameter, 1);
    *parameter = (TuneParameter){name, g_ptr_array_new()};
    g_ptr_array_add(line->parameters, parameter);
    do {
        Span value = {*next + 1, end_of_value(*next + 1)};
        if (value.begin == value.end)
            return error_set(err, ERROR_USAGE, "%%%%tune: a value of %s is missing", name);
        g_ptr_array_add(parameter->values, (void *)text_of(line, value));
        *next = value.end;
    } while (token_is(*next, ","));
    if (parameter->values->len > TUNE_MAX_COMBINATIONS / line->combinations)
        return error_set(err, ERROR_USAGE, "%%%%tune takes at most %d combinations",
                         TUNE_MAX_COMBINATIONS);
    line->combinations *= parameter->values->len;
    return true;
}

static bool read_tolerance(const char *option, const char *text, double *value, Error *err) {
    char *end = NULL;
    *value = g_ascii_strtod(text, &end);
    return (end > text && (!*end || g_str_equal(end, "f")) && *value >= 0 && isfinite(*value)) ||
           error_set(err, ERROR_USAGE, "%%%%tune: --%s takes a number that is at least 0, not %s",
                     option, text);
}

static bool read_over(TuneLine *line, const Token **next, Error *err) {
    if (line->over)
        return error_set(err, ERROR_USAGE, "%%%%tune: --over is given twice");
    if (!starts_parameter(*next))
        return error_set(err, ERROR_USAGE,
                         "%%%%tune: --over takes a name and its sizes, as in N=1024,1<<20");
    if (!read_parameter(line, next, err))
        return false;
    line->over = g_ptr_array_steal_index(line->parameters, line->parameters->len - 1);
    g_ptr_array_insert(line->parameters, 0, line->over);
    return true;
}

static bool read_amount(const char *option, const char *text, const char **amount, Error *err) {
    if (*amount)
        return error_set(err, ERROR_USAGE, "%%%%tune: --%s is given twice", option);
    *amount = text;
    return true;
}

static bool read_option(TuneLine *line, const Token **next, Error *err) {
    const char *option = (*next)[1].text;
    if (!word_in(option, "over bytes flops where rtol atol"))
        return error_set(err, ERROR_USAGE, "%%%%tune has no option --%s", option);
    const Token *begin = *next += 2 + token_is(*next + 2, "=");
    if (g_str_equal(option, "over"))
        return read_over(line, next, err);
    while (!ends_clause(*next))
        *next = token_skip(*next);
    if (*next == begin)
        return error_set(err, ERROR_USAGE, "%%%%tune: --%s needs a value", option);
    const char *text = text_of(line, (Span){begin, *next});
    if (word_in(option, "rtol atol"))
        return read_tolerance(option, text, *option == 'r' ? &line->rtol : &line->atol, err);
    if (word_in(option, "bytes flops"))
        return read_amount(option, text, *option == 'b' ? &line->bytes : &line->flops, err);
    line->where =
        line->where ? strings_printf(line->strings, "(%s) && (%s)", line->where, text) : text;
    return true;
}

bool tune_line_parse(TuneLine *line, const char *text, Error *err) {
    *line = (TuneLine){.strings = strings_new(),
                       .parameters = g_ptr_array_new_with_free_func(free_parameter),
                       .combinations = 1,
                       .rtol = -1,
                       .atol = -1};
    g_autoptr(Tokens) tokens = lex_source(line->strings, "", text);
    const Token *next = tokens_span(tokens).begin;
    while (starts_option(next) || starts_parameter(next))
        if (!(starts_option(next) ? read_option : read_parameter)(line, &next, err))
            return false;
    return (line->parameters->len > 0 && next[token_is(next, ";")].kind == TOKEN_END) ||
           error_set(err, ERROR_USAGE,
                     "the form is %%%%tune NAME=v1,v2 ... [--over N=v1,v2] [--bytes E] [--flops E] "
                     "[--where EXPR] [--rtol R] [--atol A]");
}

void tune_line_clear(TuneLine *line) {
    g_clear_pointer(&line->parameters, g_ptr_array_unref);
    g_clear_pointer(&line->sizes, g_free);
    g_clear_pointer(&line->strings, g_string_chunk_free);
}

const char *tune_line_value(const TuneLine *line, unsigned combination, const char *name) {
    for (guint i = line->parameters->len; i > 0; i--) {
        const TuneParameter *parameter = line->parameters->pdata[i - 1];
        if (g_str_equal(parameter->name, name))
            return parameter->values->pdata[combination % parameter->values->len];
        combination /= parameter->values->len;
    }
    return NULL;
}

const TuneSize *tune_line_size(const TuneLine *line, unsigned combination) {
    return line->over ? &line->sizes[combination / (line->combinations / line->over->values->len)]
                      : NULL;
}

const char *tune_line_code(const TuneLine *line, unsigned combination, const char *name) {
    return line->over && g_str_equal(name, line->over->name)
               ? tune_line_size(line, combination)->literal
               : tune_line_value(line, combination, name);
}
