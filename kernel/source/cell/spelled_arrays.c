// extent = product (("+" | "-") product)*
// product = factor (("*" | "/") factor)*
// factor = number | "(" extent ")" | a macro or a constant that is an extent
#include "kernel/source/cell/spelled_arrays.h"

#include <string.h>

#include "kernel/source/cell/declaration.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/macro.h"
#include "kernel/source/cell/spelled_type.h"
#include "runtime/shared/json.h"

enum { DEEPEST_DEFINITION = 8, MOST_PADDING_BYTES = 15 };

typedef struct {
    Strings *strings;
    Span all;
} Source;

// Extents; 0 stands for unknown

static uint64_t evaluate(const Source *source, Span extent, int depth);

static uint64_t evaluate_name(const Source *source, const char *name, int depth) {
    for (const Token *token = source->all.end; token-- > source->all.begin;) {
        Macro *macro =
            token_is_directive(token, "define") ? macro_parse(source->strings, token) : NULL;
        bool is_named = macro && !macro->is_function_like && g_str_equal(macro->name, name);
        uint64_t value = is_named ? evaluate(source, macro->body, depth + 1) : 0;
        macro_free(macro);
        if (is_named)
            return value;
        if (!token_in(token, "const constexpr"))
            continue;
        for (const Token *at = token; at->kind && !token_in(at, "; ( ) { }"); at++)
            if (token_is(at, name) && token_is(at + 1, "="))
                return evaluate(source, (Span){at + 2, token_find(at, ", ;")}, depth + 1);
    }
    return 0;
}

static uint64_t evaluate(const Source *source, Span extent, int depth) {
    uint64_t sum = 0, product = 1, sign = 1;
    bool divides = false;
    for (const Token *token = extent.begin; token < extent.end && depth <= DEEPEST_DEFINITION;
         token++) {
        uint64_t factor = token->kind == TOKEN_NUMBER ? g_ascii_strtoull(token->text, NULL, 0)
                          : token->kind == TOKEN_NAME ? evaluate_name(source, token->text, depth)
                          : token_is(token, "(") ? evaluate(source, span_inside(token), depth + 1)
                                                 : 0;
        if (!factor && token->kind != TOKEN_NUMBER)
            return 0;
        product = !divides ? product * factor : factor ? product / factor : 0;
        if ((token = token_skip(token)) >= extent.end)
            return sum + sign * product;
        divides = token_is(token, "/");
        if (token_in(token, "+ -")) {
            sum += sign * product;
            product = 1;
            sign = token_is(token, "+") ? 1 : UINT64_MAX;
        } else if (!token_in(token, "* /")) {
            return 0;
        }
    }
    return 0;
}

// Declarations

static void take_type(Span specifiers, NamedArray *array) {
    g_autoptr(Tokens) type = tokens_new();
    for (const Token *token = specifiers.begin;
         (token = declaration_skip_attributes(token)) < specifiers.end; token++)
        if (!token_in(token, "extern static const constexpr volatile __shared__ __constant__ "
                             "__device__ __managed__"))
            tokens_add(type, token);
    g_autofree char *text = span_text(tokens_span(type));
    g_strlcpy(array->type, g_strstrip(text), sizeof array->type);
}

// One extent, or else the element's size, may be worked out from the rest.
static bool take_shape(const Source *source, const Token *bracket, NamedArray *array) {
    uint64_t known = 1, *unknown = NULL;
    for (array->rank = 0; token_is(bracket, "["); bracket = token_skip(bracket), array->rank++) {
        if (array->rank == ALLOCATION_MAX_RANK)
            return false;
        uint64_t *extent = &array->shape[array->rank];
        *extent = evaluate(source, span_inside(bracket), 0);
        if (*extent || unknown)
            known *= *extent;
        else
            unknown = extent;
    }
    array->element_bytes = spelled_type_bytes(array->type);
    if (!array->element_bytes && known && !unknown)
        array->element_bytes = array->bytes / known;
    uint64_t row_bytes = known * array->element_bytes;
    if (unknown && row_bytes)
        *unknown = array->bytes / row_bytes;
    // Up to the next local array.
    uint64_t padding = array->bytes - row_bytes * (unknown ? *unknown : 1);
    array->bytes -= padding;
    return row_bytes && padding <= MOST_PADDING_BYTES;
}

static NameKind know_nothing(const void *context G_GNUC_UNUSED, const char *name G_GNUC_UNUSED) {
    return NAME_UNKNOWN;
}

// By the last declaration of an array `name` that starts before `end`.
static bool apply_named(const Source *source, const Token *end, const char *name,
                        NamedArray *array) {
    const KnownNames known = {know_nothing, NULL};
    for (const Token *start = end; start-- > source->all.begin;) {
        Declaration declaration;
        bool may_start = start == source->all.begin || token_in(start - 1, "; { }") ||
                         start[-1].kind == TOKEN_DIRECTIVE || start[-1].kind == TOKEN_MAGIC;
        if (!may_start || start->kind != TOKEN_NAME ||
            !declaration_parse(start, &known, &declaration))
            continue;
        Declarator each = declaration.first;
        do {
            if (each.name != each.all.begin || !token_is(each.name, name) ||
                !token_is(each.name + 1, "["))
                continue;
            NamedArray declared = *array;
            g_strlcpy(declared.name, name, sizeof declared.name);
            take_type(declaration.specifiers, &declared);
            if ((!*array->name && declaration_has(&declaration, "__shared__ __constant__")) ||
                !take_shape(source, each.name + 1, &declared))
                return false;
            *array = declared;
            return true;
        } while (declaration_next_declarator(&known, &each));
    }
    return false;
}

bool spelled_arrays_apply(const char *text, int line, NamedArray *array) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, "", text);
    Source source = {strings, tokens_span(tokens)};
    const Token *end = source.all.begin;
    while (end < source.all.end && end->line <= line)
        end++;
    if (*array->name)
        return apply_named(&source, end, strings_copy(strings, array->name, -1), array);

    // Of the local arrays that the line indexes, the one that fits; none if there are two.
    NamedArray found = *array;
    for (const Token *token = end; token-- > source.all.begin && token->line == line;) {
        NamedArray candidate = *array;
        if (token->kind != TOKEN_NAME || !token_is(token + 1, "[") ||
            !apply_named(&source, end, token->text, &candidate))
            continue;
        if (*found.name && !g_str_equal(found.name, candidate.name))
            return false;
        found = candidate;
    }
    *array = found;
    return *found.name;
}

// Allocations

// The `(` of the allocating call at `token`, or NULL.
static const Token *allocation_at(const Token *token) {
    if (token->kind != TOKEN_NAME ||
        !(g_str_has_prefix(token->text, "cudaMalloc") || token_is(token, "cudaHostAlloc")))
        return NULL;
    const Token *opener = token_skip_with_angles(token);
    return token_is(opener, "(") ? opener : NULL;
}

// The first argument's `&name` or `&name.member`, inside any casts and brackets; else null.
static json_t *pointer_of(const Token *opener) {
    const Token *token = opener + 1, *end = token;
    while (end->kind && !token_in(end, ", )"))
        end = token_skip_with_angles(end);
    while (token < end && !token_is(token, "&")) {
        bool is_cast = token_is(token, "(") && token_is(token_skip(token) - 2, "*");
        if (is_cast || (token->kind == TOKEN_NAME && g_str_has_suffix(token->text, "_cast")))
            token = token_skip_with_angles(token);
        else if (!token_is(token++, "("))
            return json_null();
    }
    g_autoptr(GString) name = g_string_new(NULL);
    for (token++; token < end; token++) {
        if (token->kind == TOKEN_NAME || token_in(token, ". ->"))
            g_string_append(name, token->text);
        else if (!token_is(token, name->len ? ")" : "("))
            return json_null();
    }
    return name->len ? json_text(name->str) : json_null();
}

void spelled_arrays_list_allocations(Span code, json_t *by_line) {
    for (const Token *token = code.begin; token < code.end;) {
        const Token *first = token;
        json_auto_t *names = NULL;
        bool may_skip_calls = false;
        for (; token < code.end && token->line == first->line && token->label == first->label;
             token++) {
            const Token *opener = allocation_at(token);
            if (opener)
                json_array_append_new(names ? names : (names = json_array()), pointer_of(opener));
            may_skip_calls |= token_in(token, "if else for while case ?");
        }
        g_autofree char *place = names ? g_strdup_printf("%s:%d", first->label, first->line) : NULL;
        if (place && (json_array_size(names) == 1 || !may_skip_calls))
            json_object_set(by_line, place, names);
    }
}

// Launches

char *spelled_arrays_argument(const char *source, int line, unsigned argument) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, "", source);
    const Token *token = NULL;
    for (const Token *each = tokens_span(tokens).begin; each->kind; each++) {
        if (each->line != line || !token_is_triple(each, ">") || !token_is(each + 3, "("))
            continue;
        if (token)
            return NULL;
        token = each + 4;
    }
    for (unsigned number = 1; token && token->kind && !token_closes(token); number++) {
        const Token *first = token;
        while (token->kind && !token_in(token, ", )"))
            token = token_skip_with_angles(token);
        if (number == argument)
            return span_text((Span){first, token});
        token += token_is(token, ",");
    }
    return NULL;
}
