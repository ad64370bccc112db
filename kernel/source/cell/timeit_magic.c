// %timeit, and the first line of %%timeit, whose other lines are timed_cell.c's.
//
// line   = '%timeit' option* statement | '%%timeit' option*
// option = '--warm' | ('--bytes' | '--flops') '='? expression
#include "kernel/source/cell/compiled_magics.h"
#include "kernel/source/cell/lexer.h"

typedef struct {
    bool is_warm;
    Span bytes, flops;
    Span statement;
} Options;

static bool is_cast(const Token *token) {
    return token_is(token, "(") && !token_is(token - 1, "sizeof") &&
           (token_is_builtin_type(token + 1) || token_in(token + 1, "size_t int64_t uint64_t"));
}

// It ends at the first space after which it cannot go on, or need not.
static Span find_expression(Span rest) {
    const Token *token = rest.begin;
    for (bool is_whole = false; token < rest.end; token = token_skip(token)) {
        bool starts_anew = token->kind != TOKEN_PUNCT || token_in(token, "( { [ :: ++");
        if (token_in(token, "-- ;") || (is_whole && token->spaced && starts_anew))
            break;
        is_whole = (is_whole || !is_cast(token)) && !token_is(token, "sizeof") &&
                   (token->kind != TOKEN_PUNCT || token_opens(token));
    }
    return (Span){rest.begin, MIN(token, rest.end)};
}

static bool read_options(const MagicLine *line, Options *options, Error *err) {
    const Token *token = line->arguments.begin, *end = line->arguments.end;
    while (token < end && token_in(token, "-- -")) {
        if (!token_is(token, "--") || !token_in(token + 1, "warm bytes flops"))
            return magic_line_misused(line, "its options are --warm, --bytes and --flops", err);
        if (token_is(token + 1, "warm")) {
            options->is_warm = true;
            token += 2;
            continue;
        }
        Span value = find_expression((Span){token + 2 + token_is(token + 2, "="), end});
        if (value.begin >= value.end)
            return magic_line_misused(line, "--bytes and --flops each need a value", err);
        *(token_is(token + 1, "bytes") ? &options->bytes : &options->flops) = value;
        token = value.end;
    }
    options->statement = (Span){token, end};
    return true;
}

static void add_amount(const MagicLine *line, Span value, Tokens *out) {
    if (!value.begin) {
        tokens_add_code(out, line->strings, line->magic, ", {0, 0}");
        return;
    }
    tokens_add_code(out, line->strings, line->magic, ", {static_cast<double>(");
    tokens_add_span(out, value);
    tokens_add_code(out, line->strings, line->magic, "), 1}");
}

static void add_head(const MagicLine *line, const Options *options, Tokens *out) {
    tokens_add_code(out, line->strings, line->magic, "ICUDA_TIMEIT(%s, %d",
                    strings_quote(line->strings, line->magic->text), options->is_warm);
    add_amount(line, options->bytes, out);
    add_amount(line, options->flops, out);
    tokens_add_code(out, line->strings, line->magic, ")");
}

static bool is_balanced(Span span) {
    int depth = 0;
    for (const Token *token = span.begin; depth >= 0 && token < span.end; token++)
        depth += token_opens(token) - token_closes(token);
    return depth == 0;
}

bool timeit_magic_translate(const MagicLine *line, Tokens *out, Error *err) {
    Options options = {0};
    if (!is_balanced(line->arguments))
        return magic_line_misused(line, "its brackets do not match; %%timeit takes many lines",
                                  err);
    if (!read_options(line, &options, err))
        return false;
    if (options.statement.begin >= options.statement.end)
        return magic_line_misused(line, "there is no statement to time", err);
    add_head(line, &options, out);
    tokens_add_code(out, line->strings, line->magic, "{");
    tokens_add_span(out, options.statement);
    tokens_add_code(out, line->strings, line->magic, "; };");
    return true;
}

bool timeit_magic_translate_head(const MagicLine *line, Tokens *out, Error *err) {
    Options options = {0};
    if (!is_balanced(line->arguments))
        return magic_line_misused(line, "its brackets do not match", err);
    if (!read_options(line, &options, err))
        return false;
    if (options.statement.begin < options.statement.end)
        return magic_line_misused(line, "the code to time goes on the lines below", err);
    add_head(line, &options, out);
    return true;
}
