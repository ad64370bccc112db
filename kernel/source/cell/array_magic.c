// line = '%array' ('--order' '='? ('C' | 'F'))? type name ('[' expression? ']'){1,4}
//        ('=' (braces | 'load' '(' expression ')' | expression))? ';'?
#include "kernel/source/cell/array_magic.h"

#include <string.h>

#include "kernel/source/cell/definitions.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/spelled_type.h"
#include "kernel/source/cell/uses.h"
#include "kernel/source/cell/variables.h"
#include "runtime/shared/text.h"

enum { RANK_LIMIT = 4 };

static const char *const index_names[RANK_LIMIT] = {"i", "j", "k", "l"};

// Random numbers. Gives the kernel of a `%array` expression its randu() and randn().

static const struct {
    const char *name, *method;
} calls[] = {{"randu", "uniform"}, {"randn", "normal"}};

// A function that only the host can call is no candidate in a device expression.
static bool is_users(const Scope *scope, const Mentions *around, const char *name) {
    const GPtrArray *items = scope_find(scope, name);
    FOR_EACH (const Item, item, items)
        if (item->kind != ITEM_UNDEF && (item->kind != ITEM_FUNCTION || item->sides & SIDE_DEVICE))
            return true;
    return around && mentions_of(around, name) & MENTION_BOUND;
}

// The statements that declare those of the two that `uses` has and the user has not defined, or
// NULL if there is none. They need the kernel's indices, `icuda_fill` and `icuda_key`.
// `around` is the enclosing statement's names, or NULL.
static const char *random_calls_declare(const Builder *builder, const Uses *uses,
                                        const Mentions *around, const char *type, int rank) {
    g_autoptr(GString) lambdas = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        if (mentions_of(uses->mentions, calls[i].name) & MENTION_FREE &&
            !is_users(builder->scope, around, calls[i].name))
            g_string_append_printf(lambdas, " auto %s = [&] { return icuda_random.%s(); };",
                                   calls[i].name, calls[i].method);
    if (lambdas->len == 0)
        return NULL;
    Strings *strings = builder->cell->strings;
    const char *position = index_names[0];
    for (int axis = 1; axis < rank; axis++)
        position = strings_printf(strings, "(%s) * icuda_fill.extents[%d] + %s", position, axis,
                                  index_names[axis]);
    return strings_printf(strings, " icuda::Random<%s> icuda_random = {icuda_key, %s, 0};%s", type,
                          position, lambdas->str);
}

// The line

typedef struct {
    Builder *builder;
    Strings *strings;
    const Token *magic;
    const Mentions *around; // NULL at the top level.
    char order;
    const char *type, *name;
    bool has_members;
    const char *conversion; // The template arguments that convert a value to an element.
    int rank;
    Span sizes[RANK_LIMIT];
    Span value; // Empty for zeros.
} Array;

bool array_magic_is(const Token *token) {
    return token->kind == TOKEN_MAGIC && g_regex_match_simple("^%array\\b", token->text, 0, 0);
}

static bool misuse(const Array *array, Error *err, const char *problem) {
    const Token *magic = array->magic;
    error_set(err, ERROR_USAGE,
              "%%array: %s\n  %s:%d\n"
              "The form is %%array [--order F] TYPE name[size]... [= value], "
              "where the value is an expression, a {list} or load(\"file\")",
              problem, magic->label, magic->line);
    return false;
}

static void take_type(Array *array, Span words) {
    const Scope *scope = array->builder->scope;
    g_autofree char *type = span_text(words);
    array->type = strings_copy(array->strings, type, -1);
    array->has_members = spelled_type_has_members(scope, words);
    // A number fills every lane of a vector, but is a complex number's real part alone.
    array->conversion = strings_printf(array->strings, "%s%s", type,
                                       spelled_type_is_complex(scope, words) ? ", true" : "");
}

static bool parse(Array *array, Span line, Error *err) {
    const Token *token = line.begin + 1;
    line.end -= token_is(line.end - 1, ";");
    if (token_is(token, "--")) {
        if (!token_is(token + 1, "order") ||
            !token_in(token += 2 + token_is(token + 2, "="), "C F"))
            return misuse(array, err, "its one option is --order, which is C or F");
        array->order = token++->text[0];
    }
    Declaration declaration;
    if (!declaration_parse(token, NULL, &declaration) || !declaration.first.name ||
        !declaration.has_type)
        return misuse(array, err, "it needs a type and a name");
    take_type(array, (Span){token, declaration.first.name});
    array->name = declaration.first.name->text;
    for (token = declaration.first.name + 1; token_is(token, "["); token = token_skip(token)) {
        if (array->rank == RANK_LIMIT)
            return misuse(array, err, "an array has at most four dimensions");
        array->sizes[array->rank++] = span_inside(token);
    }
    if (array->rank == 0)
        return misuse(array, err, "it needs a size in brackets after the name");
    if (token < line.end &&
        (!token_is(token, "=") || token + 1 == line.end || token_find(token, ";") < line.end))
        return misuse(array, err, "only = and a value can follow the sizes, one array to a line");
    array->value = (Span){MIN(token + 1, line.end), line.end};
    return true;
}

// Whether a list has braces for its rows, as opposed to for elements that are structs or vectors.
static bool has_rows(const Array *array) {
    int depth = 0;
    while (token_is(array->value.begin + depth, "{"))
        depth++;
    return array->rank > 1 && depth >= array->rank + array->has_members;
}

// Appends the values in the braces at `list`, `levels` deep, and counts the rows of each level.
static bool flatten_rows(const Token *list, int levels, long *counts, Tokens *out) {
    Span inside = span_inside(list);
    long count = 0;
    for (const Token *token = inside.begin; token < inside.end; count++) {
        const Token *end = token_find(token, ",");
        if (levels == 1)
            tokens_add_span(out, (Span){token, end});
        else if (!token_is(token, "{") || !flatten_rows(token, levels - 1, counts + 1, out))
            return false;
        if (levels == 1)
            tokens_add(out, &(Token){TOKEN_PUNCT, token->sides, .line = end->line, .text = ",",
                                     .label = end->label});
        token = end + 1;
    }
    bool agrees = *counts == 0 || *counts == count;
    *counts = count;
    return agrees;
}

static bool is_captured(const Array *array, const Uses *uses, const char *name) {
    for (int axis = 0; axis < array->rank; axis++)
        if (g_str_equal(name, index_names[axis]))
            return false;
    if (!uses_refer_to(uses, name) || !(mentions_of(uses->mentions, name) & MENTION_FREE))
        return false;
    return scope_find_kind(array->builder->scope, name, ITEM_VARIABLE, SIDE_HOST) ||
           (array->around && mentions_of(array->around, name) & MENTION_BOUND);
}

// The host's variables in the expression, which become the kernel's parameters.
static GPtrArray *find_captures(const Array *array, const Uses *uses) {
    GPtrArray *captures = g_ptr_array_new();
    FOR_EACH (const char, name, uses->mentions->names)
        if (is_captured(array, uses, name))
            g_ptr_array_add(captures, (void *)strings_copy(array->strings, name, -1));
    return captures;
}

static void add_kernel(const Array *array, const char *name, const GPtrArray *captures,
                       const char *random) {
    g_autoptr(GString) head = g_string_new(NULL);
    for (guint i = 0; i < captures->len; i++)
        g_string_append_printf(head, "%s class icuda_T%u", i ? "," : "template <", i);
    g_string_append_printf(head, "%s __global__ void %s(icuda::Fill<%s> icuda_fill",
                           captures->len ? ">" : "", name, array->type);
    for (guint i = 0; i < captures->len; i++)
        g_string_append_printf(head, ", icuda_T%u %s", i, (const char *)captures->pdata[i]);
    g_string_append(head, random ? ", icuda::RandomKey icuda_key" : "");
    g_string_append(head, ") { _Pragma(\"unroll 1\") for (long icuda_at = icuda_fill.first(); "
                          "icuda_at < icuda_fill.count;"
                          " icuda_at += icuda_fill.stride()) {");
    g_string_append(head, " unsigned long icuda_rest = icuda_at;");
    for (int step = 0; step < array->rank; step++) { // The slowest axis needs no division.
        int axis = array->order == 'F' ? step : array->rank - 1 - step;
        g_string_append_printf(head, " [[maybe_unused]] const long %s = ", index_names[axis]);
        if (step < array->rank - 1)
            g_string_append_printf(head, "icuda_fill.take_index(icuda_rest, %d);", axis);
        else
            g_string_append(head, "icuda_rest;");
    }
    g_string_append(head, random ? random : "");

    g_autoptr(Tokens) kernel = tokens_new();
    tokens_add_code(kernel, array->strings, array->magic,
                    "%s icuda_fill.data[icuda_at] = icuda::convert<%s>(", head->str,
                    array->conversion);
    tokens_add_span(kernel, array->value);
    tokens_add_code(kernel, array->strings, array->value.end - 1, "); } }");
    Declaration declaration;
    declaration_parse(tokens_span(kernel).begin, NULL, &declaration);
    definitions_add(array->builder, &declaration);
}

static void add_fill(const Array *array, Tokens *out) {
    Cell *cell = array->builder->cell;
    Item here = {.cell = cell, .position = cell_next_position(cell)};
    g_autoptr(Uses) uses = uses_find(array->builder->scope, &here, array->value, SIDE_DEVICE);
    g_autoptr(GPtrArray) captures = find_captures(array, uses);
    const char *random =
        random_calls_declare(array->builder, uses, array->around, array->type, array->rank);
    g_autofree char *kernel =
        g_strdup_printf(TEXT_INITIALISER_PREFIX "%u", array->builder->cell->items->len);
    add_kernel(array, kernel, captures, random);
    tokens_add_code(out, array->strings, array->magic,
                    ", [&](icuda::Fill<%s> icuda_fill) { ICUDA_AS_PUSHED(%s)(icuda_fill",
                    array->type, kernel);
    FOR_EACH (const char, name, captures)
        tokens_add_code(out, array->strings, array->magic, ", %s", name);
    tokens_add_code(out, array->strings, array->magic, "%s); }",
                    random ? ", icuda::random_key_next()" : "");
}

// Whether the value is a file's. Device code may have a `load` of its own, which takes no string.
static bool is_load(const Array *array) {
    Span value = array->value;
    if (value.end - value.begin < 3 || !token_is(value.begin, "load") ||
        !token_is(value.begin + 1, "(") || token_skip(value.begin + 1) != value.end)
        return false;
    const Scope *scope = array->builder->scope;
    return value.begin[2].text[0] == '"' ||
           !(scope_find_kind(scope, "load", ITEM_FUNCTION, SIDE_DEVICE) ||
             scope_find_kind(scope, "load", ITEM_MACRO, SIDE_DEVICE));
}

// Whether it is one of Python's arrays, which has its memory and its shape already.
static bool is_given(const Array *array) {
    const Token *first = array->value.begin;
    return array->value.end - first > 3 && token_is(first, "icuda") && token_is(first + 2, "given");
}

static bool add_sizes(const Array *array, bool is_list, const long *row_counts, Tokens *out,
                      Error *err) {
    for (int axis = 0; axis < array->rank; axis++) {
        Span size = array->sizes[axis];
        tokens_add_code(out, array->strings, array->magic, "%s", axis ? "," : "{");
        if (size.end > size.begin) {
            tokens_add_code(out, array->strings, array->magic, "icuda::extent(");
            tokens_add_span(out, size);
            tokens_add_code(out, array->strings, array->magic, ")");
        } else if (row_counts[axis] > 0) {
            tokens_add_code(out, array->strings, array->magic, "icuda::extent(%ld)",
                            row_counts[axis]);
        } else if ((is_list && array->rank == 1) || is_load(array)) {
            tokens_add_code(out, array->strings, array->magic, "icuda::extent_left_out");
        } else {
            return misuse(array, err,
                          "a size can be left out only where a list or a file gives it");
        }
    }
    tokens_add_code(out, array->strings, array->magic, "}");
    return true;
}

// Appends the expression that makes the array.
static bool add_maker(const Array *array, Tokens *out, Error *err) {
    Span value = array->value;
    if (is_given(array)) {
        tokens_add_code(out, array->strings, array->magic, "icuda::given<%s *>", array->type);
        tokens_add_span(out, (Span){value.begin + 3, value.end});
        return true;
    }
    bool is_list = token_is(value.begin, "{") && token_skip(value.begin) == value.end;
    long row_counts[RANK_LIMIT] = {0};
    g_autoptr(Tokens) values = tokens_new();
    if (is_list && !has_rows(array))
        tokens_add_span(values, span_inside(value.begin));
    else if (is_list && !flatten_rows(value.begin, array->rank, row_counts, values))
        return misuse(array, err, "the rows of the list differ in length");

    bool is_file = is_load(array);
    const char *maker = is_list                   ? "listed"
                        : is_file                 ? "loaded"
                        : value.end > value.begin ? "filled"
                                                  : "zeros";
    tokens_add_code(out, array->strings, array->magic, "icuda::array_%s<%s>(%s, '%c',", maker,
                    is_list || is_file ? array->conversion : array->type,
                    strings_quote(array->strings, array->name), array->order);
    if (!add_sizes(array, is_list, row_counts, out, err))
        return false;
    if (is_list) {
        tokens_add_code(out, array->strings, array->magic, ", {");
        tokens_add_span(out, tokens_span(values));
        tokens_add_code(out, array->strings, value.end - 1, "}");
    } else if (is_file) {
        tokens_add_code(out, array->strings, array->magic, ", icuda::file_name");
        tokens_add_span(out, (Span){value.begin + 1, value.end});
    } else if (value.end > value.begin) {
        add_fill(array, out);
    }
    tokens_add_code(out, array->strings, array->magic, ")");
    return true;
}

static void add_variable(const Array *array, Span initializer) {
    g_autoptr(Tokens) tokens = tokens_new();
    tokens_add_code(tokens, array->strings, array->magic, "%s *%s =", array->type, array->name);
    tokens_add_span(tokens, initializer);
    Declaration declaration;
    declaration_parse(tokens_span(tokens).begin, NULL, &declaration);
    variables_add(array->builder, &declaration);
    GPtrArray *items = array->builder->cell->items;
    ((Item *)items->pdata[items->len - 1])->is_array = true;
}

static bool translate(Array *array, Tokens *maker, Error *err) {
    array->strings = array->builder->cell->strings;
    array->order = 'C';
    g_autoptr(Tokens) line = lex_inside(array->strings, array->magic);
    return parse(array, tokens_span(line), err) && add_maker(array, maker, err);
}

bool array_magic_add(Builder *builder, const Token *magic, Error *err) {
    Array array = {.builder = builder, .magic = magic};
    g_autoptr(Tokens) maker = tokens_new();
    if (!translate(&array, maker, err))
        return false;
    add_variable(&array, tokens_span(maker));
    return true;
}

static bool is_declared_alike(const Array *array) {
    const Item *old = scope_find_kind(array->builder->scope, array->name, ITEM_VARIABLE, SIDE_HOST);
    if (!old || !old->is_array || old->lost)
        return false;
    g_autofree char *type =
        span_text((Span){item_span(old).begin, old->declaration.first.name - 1});
    return g_str_equal(type, array->type);
}

bool array_magic_add_nested(Builder *builder, const Token *magic, const Mentions *around,
                            Tokens *out, Error *err) {
    Array array = {.builder = builder, .magic = magic, .around = around};
    g_autoptr(Tokens) maker = tokens_new();
    if (!translate(&array, maker, err))
        return false;
    if (!is_declared_alike(&array)) {
        g_autoptr(Tokens) null = tokens_new();
        tokens_add_code(null, array.strings, magic, "nullptr");
        add_variable(&array, tokens_span(null));
    }
    tokens_add_code(out, array.strings, magic, "icuda::array_replace(%s,", array.name);
    tokens_add_span(out, tokens_span(maker));
    tokens_add_code(out, array.strings, magic, ");");
    return true;
}
