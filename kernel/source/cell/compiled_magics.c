#include "kernel/source/cell/compiled_magics.h"

#include <string.h>

#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/loops.h"
#include "kernel/source/cell/operand.h"
#include "kernel/source/cell/spelled_type.h"

typedef struct {
    const char *name, *usage;
    MagicTranslator *translate;
    bool is_whole; // What it appends is not an expression, and needs nothing around it.
} Row;

static const Row rows[] = {
    {"%save", "%save ARRAY[slices]... FILE", save_magic_translate, false},
    {"%compare", "%compare A B [--rtol R] [--atol A]", compare_magic_translate, false},
    {"%show", "%show ARRAY[slices]... [--plot line|hist|heat|image|scatter|bar]",
     show_magic_translate, false},
    {"%profile", "%profile STATEMENT", profile_magic_translate, true},
    {"%timeit", "%timeit [--warm] [--bytes E] [--flops E] STATEMENT", timeit_magic_translate, true},
    {"%%timeit", "%%timeit [--warm] [--bytes E] [--flops E]", timeit_magic_translate_head, true},
};

static const Row *find_row(const Token *token) {
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++)
        if (token_is_magic(token, row->name))
            return row;
    return NULL;
}

const char *compiled_magic_name_at(size_t index) {
    if (index < G_N_ELEMENTS(rows))
        return rows[index].name;
    return index == G_N_ELEMENTS(rows) ? "%array" : NULL;
}

bool compiled_magic_is(const Token *token) {
    return find_row(token) != NULL;
}

bool magic_line_misused(const MagicLine *line, const char *problem, Error *err) {
    return error_set(err, ERROR_USAGE, "%s: %s\n  %s:%d\nThe form is %s", line->name, problem,
                     line->magic->label, line->magic->line, line->usage);
}

const char *magic_line_text_from(const MagicLine *line, const Token *from) {
    if (from >= line->arguments.end)
        return "";
    const Token *name = line->arguments.begin - 1;
    return line->magic->text + strlen("%") + (from->offset - name->offset);
}

bool compiled_magic_add(Builder *builder, Span statement, const Token *magic, Tokens *out,
                        Error *err) {
    const Row *row = find_row(magic);
    Strings *strings = builder->cell->strings;
    g_autoptr(Tokens) tokens = lex_inside(strings, magic);
    Span all = tokens_span(tokens);
    MagicLine line = {
        .strings = strings,
        .builder = builder,
        .statement = statement,
        .magic = magic,
        .name = row->name,
        .usage = row->usage,
        .arguments = {all.begin + 1 + token_is(all.begin, "%"),
                      all.end - token_is(all.end - 1, ";")},
    };
    if (row->is_whole)
        return row->translate(&line, out, err);
    tokens_add_code(out, strings, magic, "ICUDA_MAGIC(%s,", strings_quote(strings, magic->text));
    if (!row->translate(&line, out, err))
        return false;
    tokens_add_code(out, strings, magic, ")");
    return true;
}

// %compare
//
// %compare, as a call of the worker.
//
// line   = '%compare' option* operand option* operand option*
// option = ('--rtol' | '--atol') '='? expression

static void add_tolerance(const MagicLine *line, Span value, Tokens *out) {
    if (!value.begin) {
        tokens_add_code(out, line->strings, line->magic, ", IcudaExtent{0, 1}");
        return;
    }
    tokens_add_code(out, line->strings, line->magic, ", IcudaExtent{static_cast<long double>(");
    tokens_add_span(out, value);
    tokens_add_code(out, line->strings, line->magic, "), 0}");
}

bool compare_magic_translate(const MagicLine *line, Tokens *out, Error *err) {
    Span operands[2] = {0}, rtol = {0}, atol = {0};
    int count = 0;
    for (const Token *token = line->arguments.begin; token < line->arguments.end;) {
        bool is_option = token_is(token, "--");
        if (is_option && !token_in(token + 1, "rtol atol"))
            return magic_line_misused(line, "its options are --rtol and --atol", err);
        Span found = operand_find(is_option ? token + 2 + token_is(token + 2, "=") : token);
        if (is_option && found.begin == found.end)
            return magic_line_misused(line, "a tolerance needs a value", err);
        if (!is_option && (found.begin == found.end || count == 2))
            return magic_line_misused(line, "it takes two arrays", err);
        if (is_option)
            *(token_is(token + 1, "rtol") ? &rtol : &atol) = found;
        else
            operands[count++] = found;
        token = found.end;
    }
    if (count < 2)
        return magic_line_misused(line, "it takes two arrays", err);
    for (int side = 0; side < 2; side++) {
        tokens_add_code(out, line->strings, line->magic, side ? "," : "icuda_compare(");
        operand_add(line->strings, operands[side], out);
    }
    add_tolerance(line, rtol, out);
    add_tolerance(line, atol, out);
    tokens_add_code(out, line->strings, line->magic, ")");
    return true;
}

// %save
//
// %save, as a call of the worker.
//
// line  = '%save' (array ','?)+ file
// array = ((name | string) '=')? operand
// file  = string | '(' expression ')' | a name as it is typed, which may have spaces

#define MOST_SAVED 256

static char *typed_name(const MagicLine *line, const Token *from) {
    size_t length = strlen(from->text);
    if (from + 1 == line->arguments.end && length > 2 && from->text[0] == '\'' &&
        from->text[length - 1] == '\'')
        return g_strndup(from->text + 1, length - 2);
    g_autoptr(GRegex) tail =
        g_regex_new("(?<![;\\s])[;\\s]*+((?<=\\s)//.*)?$", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(tail, magic_line_text_from(line, from), -1, 0, "", 0, NULL);
}

static bool is_host_string(Span span) {
    return strchr("\"(", span.begin->text[0]) && token_skip(span.begin) == span.end;
}

// Whether all that is left of the line is the file's name. Words before its last one are more
// arrays if the file can hold several, or if the first of them is a variable.
static bool is_file(const MagicLine *line, Span rest) {
    if (rest.begin + 1 >= rest.end || is_host_string(rest))
        return true;
    const Token *last = rest.begin;
    while (token_skip(last) < rest.end)
        last = token_skip(last);
    if ((last->spaced || token_is(last - 1, ",")) &&
        (last->kind == TOKEN_STRING || is_host_string((Span){last, rest.end})))
        return false;
    g_autofree char *name = typed_name(line, rest.begin);
    if (g_regex_match_simple("\\.(npz|safetensors)$", name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return !strpbrk(name, " \t,");
    return !strpbrk(name, " \t") || !(rest.begin[1].spaced || token_in(rest.begin + 1, "[ ,")) ||
           !scope_find_kind(line->builder->scope, rest.begin->text, ITEM_VARIABLE, SIDE_HOST);
}

// An array that is given no name is stored under its own, without its slices.
static void add_stored_name(const MagicLine *line, Span name, Tokens *out) {
    const Token *end = token_skip(name.begin);
    for (const Token *token = end; token < name.end; token = token_skip(token))
        if (!token_is(token, "["))
            end = token_skip(token);
    g_autofree char *text = span_text((Span){name.begin, end});
    tokens_add_code(out, line->strings, line->magic, "%s",
                    text[0] == '"' ? text : strings_quote(line->strings, text));
}

// One of several, which a comma may end.
static Span find_listed_operand(const Token *begin) {
    Span operand = operand_find(begin);
    for (const Token *at = operand.begin; at < operand.end; at = token_skip_with_angles(at))
        if (token_is(at, ","))
            operand.end = at;
    return operand;
}

// Appends an IcudaSaved for the array at `token`, and gives what follows. NULL if there is none.
static const Token *add_saved(const MagicLine *line, const Token *token, Tokens *out) {
    if (token >= line->arguments.end)
        return NULL;
    bool is_named =
        (token->kind == TOKEN_NAME || token->text[0] == '"') && token_is(token + 1, "=");
    Span operand = find_listed_operand(is_named ? token + 2 : token);
    if (operand.begin == operand.end)
        return NULL;
    tokens_add_code(out, line->strings, line->magic, "{");
    add_stored_name(line, is_named ? (Span){token, token + 1} : operand, out);
    tokens_add_code(out, line->strings, line->magic, ",");
    operand_add(line->strings, operand, out);
    tokens_add_code(out, line->strings, line->magic, ", %d},",
                    spelled_type_declares_complex(line->builder->scope, operand.begin->text));
    return operand.end + token_is(operand.end, ",");
}

bool save_magic_translate(const MagicLine *line, Tokens *out, Error *err) {
    Span rest = line->arguments;
    tokens_add_code(out, line->strings, line->magic, "icuda::save({");
    int count = 0;
    do {
        if (++count > MOST_SAVED)
            return magic_line_misused(line, "it takes " G_STRINGIFY(MOST_SAVED) " arrays at most",
                                      err);
        rest.begin = add_saved(line, rest.begin, out);
        if (!rest.begin || rest.begin >= rest.end || token_is(rest.begin, "--"))
            return magic_line_misused(line, "it takes an array and a file's name", err);
    } while (!is_file(line, rest));
    tokens_add_code(out, line->strings, line->magic, "}, icuda::c_string(");
    if (is_host_string(rest)) {
        tokens_add_span(out, rest);
    } else {
        g_autofree char *name = typed_name(line, rest.begin);
        tokens_add_code(out, line->strings, line->magic, "%s", strings_quote(line->strings, name));
    }
    tokens_add_code(out, line->strings, line->magic, "))");
    return true;
}

// %show
//
// %show, as a call of the worker.
//
// line = '%show' option? (operand ','? option?)+
// option = '--plot' '='? ('line' | 'hist' | 'heat' | 'image' | 'scatter' | 'bar')

// The token after the option, if a good one is here.
static const Token *skip_option(const Token *token, const char **plot) {
    if (!token_is(token, "--") || !token_is(token + 1, "plot"))
        return token;
    const Token *value = token + 2 + token_is(token + 2, "=");
    if (!token_in(value, "line hist heat image scatter bar"))
        return token;
    *plot = value->text;
    return value + 1;
}

bool show_magic_translate(const MagicLine *line, Tokens *out, Error *err) {
    const char *plot = "";
    const Token *token = skip_option(line->arguments.begin, &plot);
    tokens_add_code(out, line->strings, line->magic, "icuda::show_together({");
    do {
        if (token_is(token, "--"))
            return magic_line_misused(
                line, "its one option is --plot line, hist, heat, image, scatter or bar", err);
        Span operand = find_listed_operand(token);
        if (operand.begin == operand.end)
            return magic_line_misused(line, "it takes one array or more", err);
        operand_add(line->strings, operand, out);
        tokens_add_code(out, line->strings, line->magic, ",");
        token = skip_option(operand.end + token_is(operand.end, ","), &plot);
    } while (token < line->arguments.end);
    tokens_add_code(out, line->strings, line->magic, "}, \"%s\")", plot);
    return true;
}

// %timeit
//
// %timeit, and the first line of %%timeit, whose other lines are statements.c's.
//
// line   = '%timeit' option* statement | '%%timeit' option*
// option = '--warm' | ('--bytes' | '--flops') '='? expression

typedef struct {
    bool is_warm;
    Span bytes, flops;
    Span statement;
} Options;

static bool is_cast(const Token *first, const Token *token) {
    return token_is(token, "(") && (token == first || !token_is(token - 1, "sizeof")) &&
           (token_is_builtin_type(token + 1) || token_in(token + 1, "size_t int64_t uint64_t"));
}

// It ends at the first space after which it cannot go on, or need not.
static Span find_expression(Span rest) {
    const Token *token = rest.begin;
    for (bool is_whole = false; token < rest.end; token = token_skip(token)) {
        bool starts_anew = token->kind != TOKEN_PUNCT || token_in(token, "( { [ :: ++");
        if (token_in(token, "-- ;") || (is_whole && token->spaced && starts_anew))
            break;
        is_whole = (is_whole || !is_cast(rest.begin, token)) && !token_is(token, "sizeof") &&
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

// Whether `token`, which is not the first of `value`, multiplies or shifts to the left.
static bool enlarges(Span value, const Token *token) {
    const Token *before = token - 1;
    bool follows_operand =
        before->kind == TOKEN_NUMBER || token_is_identifier(before) || token_is(before, "]") ||
        (token_is(before, ")") && !is_cast(value.begin, token_find_opener(value.begin, before)));
    bool is_shift = token_is(token, "<") && token_is(token + 1, "<") && !token[1].spaced;
    return follows_operand &&
           (is_shift || (token_is(token, "*") && !token_in(token + 1, ") > , * &")));
}

void timeit_add_widened(Strings *strings, Span value, Tokens *out) {
    for (const Token *token = value.begin; token < value.end; token++) {
        if (token > value.begin && enlarges(value, token))
            tokens_add_code(out, strings, token, "* 1LL");
        tokens_add(out, token);
    }
}

static void add_amount(Strings *strings, const Token *place, Span value, Tokens *out) {
    if (value.begin == value.end) {
        tokens_add_code(out, strings, place, "{0, 0},");
        return;
    }
    tokens_add_code(out, strings, place, "{static_cast<double>(");
    timeit_add_widened(strings, value, out);
    tokens_add_code(out, strings, place, "), 1},");
}

void timeit_add_amounts(Strings *strings, const Token *place, Span bytes, Span flops, Tokens *out) {
    tokens_add_code(out, strings, place, "{");
    add_amount(strings, place, bytes, out);
    add_amount(strings, place, flops, out);
    tokens_add_code(out, strings, place, "}");
}

static void add_label(const MagicLine *line, Tokens *out) {
    g_autoptr(GPtrArray) variables =
        loops_variables_at(line->builder, line->statement, line->magic);
    if (!variables) {
        tokens_add_code(out, line->strings, line->magic, ", nullptr");
        return;
    }
    tokens_add_code(out, line->strings, line->magic, ", icuda::Label(\"line %d\")",
                    line->magic->line);
    FOR_EACH (const char, variable, variables)
        tokens_add_code(out, line->strings, line->magic, "(\", %s = \", %s)", variable, variable);
}

static void add_head(const MagicLine *line, const Options *options, Tokens *out) {
    tokens_add_code(out, line->strings, line->magic, "ICUDA_TIMEIT(%s, %d,",
                    strings_quote(line->strings, line->magic->text), options->is_warm);
    timeit_add_amounts(line->strings, line->magic, options->bytes, options->flops, out);
    add_label(line, out);
    tokens_add_code(out, line->strings, line->magic, ")");
}

bool timeit_magic_translate(const MagicLine *line, Tokens *out, Error *err) {
    Options options = {0};
    if (!span_is_balanced(line->arguments))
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
    if (!span_is_balanced(line->arguments))
        return magic_line_misused(line, "its brackets do not match", err);
    if (!read_options(line, &options, err))
        return false;
    if (options.statement.begin < options.statement.end)
        return magic_line_misused(line, "the code to time goes on the lines below", err);
    add_head(line, &options, out);
    return true;
}

// %profile
//
// line = '%profile' statement

bool profile_magic_translate(const MagicLine *line, Tokens *out, Error *err) {
    if (line->arguments.begin >= line->arguments.end || !span_is_balanced(line->arguments))
        return magic_line_misused(line, "it takes one whole statement; %%profile takes many lines",
                                  err);
    tokens_add_code(out, line->strings, line->magic,
                    "{ ICUDA_MAGIC(\"%%profile\", icuda_profile(1))");
    tokens_add_span(out, line->arguments);
    tokens_add_code(out, line->strings, line->magic,
                    "; ICUDA_MAGIC(\"%%profile\", icuda_profile(0)) }");
    return true;
}
