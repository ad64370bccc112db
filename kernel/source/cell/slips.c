#include "kernel/source/cell/slips.h"

#include <string.h>

#include "kernel/source/cell/locals.h"
#include "kernel/source/cell/spelled_type.h"

enum { MOST_SLIPS = 5, MOST_ARGUMENTS = 16, LONGEST_CHAIN = 4, LONGEST_QUOTE = 60 };
enum { POINTER_BYTES = 8, MOST_NAMES_FOLLOWED = 200 };

// A size with no sizeof, which is a slip if the cell shows it to be the variable's length.
typedef struct {
    const Token *call;
    const char *key, *warning;
} BareSize;

typedef struct {
    const Scope *scope;
    const Cell *cell;
    Locals *locals;
    bool is_device_code;
    Strings *strings;
    // Sets of the names of Declareds: those used so far, those changed, and those given a sizeof.
    GHashTable *mentioned, *assigned, *scaled;
    GHashTable *lengths; // Keys from length_key.
    GArray *bare_sizes;
    GString *out;
    int count;
} Finder;

#define FORMAT(finder, ...) strings_printf((finder)->strings, __VA_ARGS__)

static void warn(Finder *finder, const Token *at, const char *text) {
    const char *warning = FORMAT(finder, "%s:%d: warning: %s\n  %s:%d\n", at->label, at->line, text,
                                 at->label, at->line);
    if (!strstr(finder->out->str, warning) && finder->count++ < MOST_SLIPS)
        g_string_append(finder->out, warning);
}

static const char *quote(const Finder *finder, Span span) {
    g_autofree char *text = span_text(span);
    return strlen(text) > LONGEST_QUOTE ? "..." : FORMAT(finder, "%s", text);
}

// Expressions

static bool is_single(Span span) {
    return span.end - span.begin == 1;
}

static bool is_parenthesised(Span span) {
    return span.begin < span.end && token_is(span.begin, "(") && token_skip(span.begin) == span.end;
}

// Returns how many there are, up to MOST_ARGUMENTS.
static int split_at_commas(Span list, Span *parts) {
    int count = 0;
    for (const Token *token = list.begin; token < list.end && count < MOST_ARGUMENTS; token++) {
        const Token *first = token;
        while (token < list.end && !token_is(token, ","))
            token = token_skip_with_angles(token);
        parts[count++] = (Span){first, MIN(token, list.end)};
    }
    return count;
}

// What a macro stands for, or what a variable was declared with; else empty.
static Span definition_of(const Finder *finder, const Token *name) {
    const Item *macro = scope_find_kind(finder->scope, name->text, ITEM_MACRO, SIDE_BOTH);
    if (macro)
        return macro->macro->body;
    Declared variable = locals_find(finder->locals, name);
    Span value = variable.declarator.initializer;
    if (value.begin == value.end || variable.is_parameter)
        return (Span){0};
    return token_is(value.begin, "=") ? (Span){value.begin + 1, value.end}
                                      : span_inside(value.begin);
}

// Sees through parentheses, macros, and variables that still have their first value.
static Span resolve(const Finder *finder, Span span) {
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        while (is_parenthesised(span))
            span = span_inside(span.begin);
        if (!is_single(span))
            break;
        Declared variable = locals_find(finder->locals, span.begin);
        const Item *item = variable.item;
        Span value = definition_of(finder, span.begin);
        if (value.begin == value.end || g_hash_table_contains(finder->assigned, variable.name) ||
            (item && item->cell != finder->cell && item->kind != ITEM_CONSTANT))
            break;
        span = value;
    }
    return span;
}

// Types

typedef struct {
    Declared variable; // That the expression is made from, if there is one.
    Span element;      // The type without its pointers and extents; empty if it is not known.
    int levels;        // Of pointers; all of an array's extents count as one.
    bool is_array;
} Type;

// `words` are specifiers, and the part of a declarator before its name.
static Type read_type(const Finder *finder, Span words) {
    Type type = {0};
    for (int i = 0; i < LONGEST_CHAIN && words.begin < words.end; i++) {
        type.element = (Span){0};
        for (const Token *token = words.begin; token < words.end;) {
            const Token *next = MIN(token_skip_with_angles(token), words.end);
            type.levels += token_is(token, "*");
            if (token_is_identifier(token) || token_is_builtin_type(token))
                type.element = (Span){type.element.begin ? type.element.begin : token, next};
            token = next;
        }
        words = is_single(type.element)
                    ? spelled_type_alias_target(finder->scope, type.element.begin->text)
                    : (Span){0};
    }
    return span_has(type.element, "auto") ? (Type){0} : type;
}

static Type type_of_name(const Finder *finder, const Token *name) {
    Declared variable = locals_find(finder->locals, name);
    if (!variable.name || span_has((Span){variable.declarator.all.begin, variable.name}, "("))
        return (Type){0};
    Type type = read_type(finder, variable.specifiers);
    for (const Token *token = variable.declarator.all.begin; token < variable.name; token++)
        type.levels += token_is(token, "*");
    type.variable = variable;
    type.levels += token_is(variable.name + 1, "[");
    type.is_array = token_is(variable.name + 1, "[") && !variable.is_parameter;
    return type;
}

// Of `name`, `&name` or `vector.data()`, which may be cast to a pointer to void.
static Type type_of(const Finder *finder, Span span) {
    while (is_parenthesised(span) || (token_is(span.begin, "(") && span.begin < span.end &&
                                      span_has(span_inside(span.begin), "void")))
        span = is_parenthesised(span) ? span_inside(span.begin)
                                      : (Span){token_skip(span.begin), span.end};
    bool is_address = token_is(span.begin, "&");
    const Token *name = span.begin + is_address;
    Type type = name < span.end ? type_of_name(finder, name) : (Type){0};
    if (name + 1 == span.end) {
        type.levels += is_address && !type.is_array;
        return type;
    }
    const Token *vector = type.element.begin ? token_find(type.element.begin, "vector ;") : NULL;
    if (!vector || vector + 3 >= type.element.end || span.end - span.begin != 5 ||
        !token_is(name + 2, "data"))
        return (Type){0};
    Type held = read_type(finder, (Span){vector + 2, type.element.end - 1});
    return (Type){type.variable, held.element, .levels = held.levels + 1};
}

static bool is_pointer_to_values(Type type) {
    return type.levels == 1 && type.element.begin && !span_has(type.element, "void");
}

// 0 unless it is a number, or a vector of them.
static uint64_t element_bytes(const Finder *finder, Type type) {
    if (!type.element.begin ||
        scope_find_kind(finder->scope, type.element.end[-1].text, ITEM_TYPE, SIDE_BOTH))
        return 0;
    return spelled_type_bytes(quote(finder, type.element));
}

// Parentheses in place of dim3

// The value of `(a, b)`, which is b; empty for any other expression, or if the comma has a use.
static Span value_of_commas(Span span) {
    Span parts[MOST_ARGUMENTS];
    int count = is_parenthesised(span) ? split_at_commas(span_inside(span.begin), parts) : 0;
    return (count == 2 || count == 3) && !span_has(span, "= += -= ++ -- void") ? parts[count - 1]
                                                                               : (Span){0};
}

static void check_shape(Finder *finder, Span shape) {
    Span value = value_of_commas(shape);
    if (value.begin)
        warn(finder, shape.begin,
             FORMAT(finder, "%s is just %s, since a comma keeps only its last value; write dim3%s",
                    quote(finder, shape), quote(finder, value), quote(finder, shape)));
}

static void check_launch_shapes(Finder *finder, Span configuration) {
    Span parts[MOST_ARGUMENTS];
    if (split_at_commas(configuration, parts) < 2)
        return;
    Span grid = value_of_commas(parts[0]), block = value_of_commas(parts[1]);
    if (grid.begin || block.begin)
        warn(finder, configuration.begin,
             FORMAT(finder,
                    "this launches <<<%s, %s>>>, since a comma in parentheses keeps only its last "
                    "value; write <<<%s%s, %s%s>>>",
                    quote(finder, grid.begin ? grid : parts[0]),
                    quote(finder, block.begin ? block : parts[1]), grid.begin ? "dim3" : "",
                    quote(finder, parts[0]), block.begin ? "dim3" : "", quote(finder, parts[1])));
}

// Objects with virtual functions

static void check_object(Finder *finder, const Token *at, Type type) {
    if (type.element.begin && spelled_type_has_device_virtuals(finder->scope, type.element))
        warn(finder, at,
             FORMAT(finder,
                    "%s comes from the host, so a kernel cannot call its virtual functions; "
                    "construct the %s in device code",
                    type.variable.name->text, quote(finder, type.element)));
}

static void check_launch(Finder *finder, const Token *chevrons) {
    const Token *end = chevrons + 3;
    while (end->kind && !token_is(end, ";") && !token_closes(end) && !token_is_triple(end, ">") &&
           !token_is_triple(end, "<"))
        end = token_skip(end);
    if (!token_is_triple(end, ">") || !token_is(end + 3, "("))
        return;
    check_launch_shapes(finder, (Span){chevrons + 3, end});
    Span arguments[MOST_ARGUMENTS];
    int count = finder->is_device_code ? 0 : split_at_commas(span_inside(end + 3), arguments);
    for (int i = 0; i < count; i++) {
        Type type = type_of(finder, arguments[i]);
        if (type.levels == 0)
            check_object(finder, arguments[i].begin, type);
    }
}

// Sizes

typedef struct {
    const Token *name;
    Type operands[2]; // The pointers to the memory that it allocates, sets or copies.
    Span size;
} Call;

static void check_pointer_size(Finder *finder, const Call *call, Span size, const Token *keyword) {
    bool has_brackets = token_is(keyword + 1, "(");
    Span whole = {keyword, token_skip(keyword + 1)};
    Span subject = has_brackets ? span_inside(keyword + 1) : (Span){keyword + 1, whole.end};
    bool is_type = !is_single(subject);
    if (is_type ? !token_is(subject.end - 1, "*") : !has_brackets && token_in(whole.end, "[ . ->"))
        return;
    Type type = is_type ? read_type(finder, subject) : type_of_name(finder, subject.begin);
    if (!is_pointer_to_values(type) || type.is_array)
        return;
    uint64_t bytes = element_bytes(finder, type);
    bool is_alone = whole.begin == size.begin && whole.end == size.end;
    bool means_all = is_alone && type.variable.item && type.variable.item->is_array;
    if ((bytes == POINTER_BYTES && !means_all) || (is_type && bytes <= 1))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(call->operands); i++)
        if (spans_are_alike(call->operands[i].element, type.element))
            warn(finder, call->name,
                 FORMAT(finder,
                        "%s is the size of a pointer, %d bytes; give %s the number of elements "
                        "times sizeof(%s)",
                        quote(finder, whole), POINTER_BYTES, call->name->text,
                        quote(finder, type.element)));
}

// The factors of a size but for any sizeof, so that `sizeof(T) * (n)` and `n` read the same. A
// variable is written as its declaration, since two functions may each have an `n`.
static void append_count(const Finder *finder, GString *count, Span size) {
    for (const Token *token = size.begin; token < size.end; token++) {
        const Token *declared = locals_find(finder->locals, token).name;
        if (token_is(token, "sizeof"))
            token = token_skip(token + 1) - 1;
        else if (declared && !(token > size.begin && token_in(token - 1, ". ->")))
            g_string_append_printf(count, " %p", (const void *)declared);
        else if (!token_in(token, "* ( )"))
            g_string_append_printf(count, " %s", token->text);
    }
}

// Stands for the fact that `variable` has `count` elements.
static const char *length_key(const Finder *finder, Declared variable, const char *count) {
    return FORMAT(finder, "%p%s", (const void *)variable.name, count);
}

static void note_length(Finder *finder, Declared variable, const char *count) {
    if (variable.name && *count)
        g_hash_table_add(finder->lengths, (void *)length_key(finder, variable, count));
}

// `code` is the extents of an array, or an expression that may allocate one.
static void note_allocation(Finder *finder, Declared variable, Span code) {
    g_autoptr(GString) count = g_string_new(NULL);
    bool has_extents = token_is(code.begin, "[") || token_is(code.begin, "new");
    for (const Token *token = code.begin; token < code.end; token++) {
        if (has_extents && token_is(token, "["))
            append_count(finder, count, span_inside(token));
        if (!token_in(token, "extent malloc calloc") || !token_is(token + 1, "("))
            continue;
        Span size = resolve(finder, span_inside(token + 1));
        if (token_is(token, "extent"))
            append_count(finder, count, span_inside(token + 1));
        else if (span_has(size, "sizeof"))
            append_count(finder, count,
                         (Span){size.begin, MIN(size.end, token_find(size.begin, ","))});
    }
    note_length(finder, variable, count->str);
}

static void note_declared_length(Finder *finder, Type type) {
    Declared variable = type.variable;
    Span value = variable.declarator.initializer;
    if (span_has(variable.specifiers, "vector")) {
        g_autoptr(GString) count = g_string_new(NULL);
        if (token_is(value.begin, "("))
            append_count(finder, count, (Span){value.begin, token_find(value.begin + 1, ",")});
        note_length(finder, variable, count->str);
        note_length(finder, variable, FORMAT(finder, " %p . size", (const void *)variable.name));
    } else if (token_is(variable.name + 1, "[")) {
        note_allocation(finder, variable, (Span){variable.name + 1, variable.declarator.all.end});
    } else if (token_is(value.begin, "=")) {
        note_allocation(finder, variable, (Span){value.begin + 1, value.end});
    }
}

// An array that is too long may have been given a number of bytes as its length.
static bool may_be_bytes(const Finder *finder, Span size, int *followed) {
    for (const Token *token = size.begin; token < size.end; token++) {
        if (token->kind != TOKEN_NAME)
            continue;
        g_autofree char *name = g_ascii_strdown(token->text, -1);
        if (token_is(token, "sizeof") || strstr(name, "byte") ||
            ++*followed > MOST_NAMES_FOLLOWED ||
            g_hash_table_contains(finder->scaled, locals_find(finder->locals, token).name) ||
            may_be_bytes(finder, definition_of(finder, token), followed))
            return true;
    }
    return false;
}

static void check_size(Finder *finder, const Call *call) {
    Span size = resolve(finder, call->size);
    bool is_scaled = span_has(size, "sizeof");
    for (const Token *token = size.begin; token < size.end; token++)
        if (token_is(token, "sizeof") && token + 1 < size.end)
            check_pointer_size(finder, call, size, token);
    bool may_be_one_element = is_single(size) && size.begin->kind == TOKEN_NUMBER &&
                              g_ascii_strtoull(size.begin->text, NULL, 0) <= sizeof(double);
    if (!is_scaled && (may_be_one_element || may_be_bytes(finder, call->size, &(int){0})))
        return;
    g_autoptr(GString) count = g_string_new(NULL);
    append_count(finder, count, is_scaled ? size : call->size);
    for (size_t i = 0; i < G_N_ELEMENTS(call->operands); i++) {
        Type type = call->operands[i];
        if (is_scaled) {
            note_length(finder, type.variable, count->str);
        } else if (is_pointer_to_values(type) && element_bytes(finder, type) > 1) {
            note_declared_length(finder, type);
            const char *text = quote(finder, call->size);
            BareSize bare = {
                call->name, length_key(finder, type.variable, count->str),
                FORMAT(finder,
                       "%s takes a size in bytes, and %s counts elements; write %s * sizeof(%s)",
                       call->name->text, text,
                       span_has(call->size, "+ - < > ?") ? FORMAT(finder, "(%s)", text) : text,
                       quote(finder, type.element))};
            g_array_append_val(finder->bare_sizes, bare);
        }
    }
}

// The value of cudaMemset

// 0x3f, 0x3f3f3f3f, or the numbers by which the extreme bytes are known.
static bool is_byte_pattern(const char *number, bool is_negative) {
    uint64_t value = g_ascii_strtoull(number, NULL, 0);
    if (is_negative)
        return value <= 1;
    bool is_hex = g_ascii_strncasecmp(number, "0x", 2) == 0;
    while (value > 0xff && (value & 0xff) == (value >> 8 & 0xff))
        value >>= 8;
    return is_hex ? value <= 0xff : word_in(number, "0 63 127 128 255") || value == 0;
}

static bool is_meant_for_elements(const Finder *finder, Type target, Span typed) {
    Span value = resolve(finder, typed);
    bool is_negative = value.begin < value.end && token_is(value.begin, "-");
    value.begin += is_negative;
    if (!is_single(value))
        return false;
    const char *text = value.begin->text;
    bool is_number = value.begin->kind == TOKEN_NUMBER;
    uint64_t bytes = is_pointer_to_values(target) ? element_bytes(finder, target) : 0;
    if (is_number && strpbrk(text, ".eE") && !strpbrk(text, "xX"))
        return bytes != 1 && g_ascii_strtod(text, NULL) != 0;
    if (is_number)
        return bytes > 1 && !is_byte_pattern(text, is_negative);
    if (word_in(text, "INFINITY FLT_MAX FLT_MIN DBL_MAX DBL_MIN INT_MAX INT_MIN"))
        return bytes != 1;
    Type type = type_of_name(finder, value.begin);
    Span first = definition_of(finder, value.begin);
    bool may_be_zero = is_single(first) && first.begin->kind == TOKEN_NUMBER &&
                       g_ascii_strtod(first.begin->text, NULL) == 0;
    return bytes != 1 && type.levels == 0 && is_single(type.element) &&
           span_has(type.element, "float double") && !may_be_zero;
}

static void check_value(Finder *finder, const Call *call, Span value) {
    if (!(is_single(call->size) && token_is(call->size.begin, "1")) &&
        is_meant_for_elements(finder, call->operands[0], value))
        warn(finder, call->name,
             FORMAT(finder,
                    "%s sets each byte, so the elements will not be %s; fill them with a kernel, "
                    "or copy them from the host",
                    call->name->text, quote(finder, value)));
}

// Calls

typedef enum { CALL_ALLOCATES, CALL_SETS, CALL_COPIES } CallKind;

static const struct {
    const char *names;
    CallKind kind;
    int size_at;
} calls[] = {
    {"cudaMalloc cudaMallocManaged cudaMallocHost cudaHostAlloc cudaMallocAsync", CALL_ALLOCATES,
     1},
    {"cudaMemset cudaMemsetAsync", CALL_SETS, 2},
    {"cudaMemcpy cudaMemcpyAsync cudaMemcpyToSymbol cudaMemcpyToSymbolAsync cudaMemcpyFromSymbol "
     "cudaMemcpyFromSymbolAsync",
     CALL_COPIES, 2},
};

static void check_call(Finder *finder, const Token *name, CallKind kind, int size_at) {
    const Token *opener = token_skip_with_angles(name);
    Span arguments[MOST_ARGUMENTS] = {0};
    if (!token_is(opener, "(") || split_at_commas(span_inside(opener), arguments) <= size_at)
        return;
    Call call = {name, .size = arguments[size_at]};
    bool may_move_pointers = false;
    for (int i = 0; i < (kind == CALL_COPIES ? 2 : 1); i++) {
        Type *type = &call.operands[i];
        *type = type_of(finder, arguments[i]);
        type->levels -= kind == CALL_ALLOCATES;
        bool is_symbol = strstr(name->text, i == 0 ? "ToSymbol" : "FromSymbol");
        type->levels += is_symbol && !type->is_array;
        may_move_pointers |= type->element.begin ? type->levels > 1 : span_has(arguments[i], "&");
    }
    if (!may_move_pointers)
        check_size(finder, &call);
    if (kind == CALL_SETS)
        check_value(finder, &call, arguments[1]);
    if (call.operands[1].levels == 1 && span_has(span_inside(opener), "cudaMemcpyHostToDevice"))
        check_object(finder, name, call.operands[1]);
}

// Variables

// The token after `name`, `name[i]` or `name.x`.
static const Token *skip_element(const Token *name) {
    const Token *token = name + 1;
    while (token_in(token, "[ ."))
        token = token_skip(token + token_is(token, "."));
    return token;
}

// `sum += x`, `count++`, or `most = max(most, x)`.
static bool accumulates(const Token *name) {
    const Token *sign = skip_element(name);
    if (token_in(sign, "+= -= *= /= |= &= ^= ++ --") || token_in(name - 1, "++ --"))
        return true;
    const Token *end = token_is(sign, "=") ? token_find(sign, ", ;") : sign;
    for (const Token *token = sign + 1; token < end; token++)
        if (token_is(token, name->text) && !token_in(token - 1, ". -> :: &") &&
            spans_are_alike((Span){name, sign}, (Span){token, skip_element(token)}))
            return !span_has((Span){sign, token}, "? sizeof");
    return false;
}

// As in `if (i > 0) sum += x; else sum = x;`.
static bool may_be_set_in(Span loop, const Token *name) {
    for (const Token *token = loop.begin; token < loop.end; token++)
        if (token_is(token, name->text) && !accumulates(token) &&
            (token_is(skip_element(token), "=") || token_is(token - 1, "&")))
            return true;
    return false;
}

// Outside a loop, the device's compiler says so itself.
static void check_first_use(Finder *finder, const Token *use, Declared variable) {
    Span value = variable.declarator.initializer;
    if (variable.item || variable.is_parameter || variable.is_member || value.begin != value.end ||
        span_has(variable.specifiers, "static extern __shared__") || !accumulates(use))
        return;
    Type type = type_of_name(finder, use);
    Span loop = locals_loop_after(finder->locals, variable.name);
    if (loop.begin && type.levels == type.is_array && element_bytes(finder, type) &&
        !may_be_set_in(loop, use))
        warn(finder, use,
             FORMAT(finder,
                    "%s is never set before this loop builds on it; give it a first value at "
                    "%s:%d, such as = %s",
                    use->text, variable.name->label, variable.name->line,
                    skip_element(use) == use + 1 ? "0" : "{}"));
}

// A macro may set the variables that it names.
static void note_macro(Finder *finder, const Token *name, int *followed) {
    const Item *item = scope_find_kind(finder->scope, name->text, ITEM_MACRO, SIDE_BOTH);
    if (!item || ++*followed > MOST_NAMES_FOLLOWED)
        return;
    for (const Token *token = item->macro->body.begin; token < item->macro->body.end; token++) {
        if (token->kind != TOKEN_NAME)
            continue;
        g_hash_table_add(finder->mentioned, (void *)locals_find(finder->locals, token).name);
        note_macro(finder, token, followed);
    }
}

static void check_name(Finder *finder, const Token *name, bool is_first) {
    Declared variable = locals_find(finder->locals, name);
    if (!variable.name) {
        if (finder->is_device_code)
            note_macro(finder, name, &(int){0});
        return;
    }
    bool is_use = name != variable.name;
    if (is_use && g_hash_table_add(finder->mentioned, (void *)variable.name) &&
        finder->is_device_code)
        check_first_use(finder, name, variable);
    bool is_assigned = token_in(name + 1, "= += -= *= /= ++ --");
    if (is_use && (is_assigned || (!is_first && token_in(name - 1, "& ++ --"))))
        g_hash_table_add(finder->assigned, (void *)variable.name);
    if (!is_assigned && (is_use || !token_in(name + 1, "( {")))
        return;
    Span value =
        is_assigned ? (Span){name + 2, token_find(name + 2, ", ;")} : span_inside(name + 1);
    if (span_has(variable.specifiers, "dim3"))
        check_shape(finder, value);
    if (is_use && span_has(value, "sizeof"))
        g_hash_table_add(finder->scaled, (void *)variable.name);
    if (is_use)
        note_allocation(finder, variable, value);
}

static void check_item(Finder *finder, const Item *item) {
    g_autoptr(Locals) locals = locals_new(finder->scope, item);
    Span all = item_span(item);
    finder->locals = locals;
    finder->is_device_code =
        item->kind != ITEM_STATEMENT && item->kind != ITEM_VARIABLE &&
        (item->kind == ITEM_TYPE ? span_has(all, "__device__")
                                 : declaration_has(&item->declaration, "__global__ __device__"));
    for (const Token *token = all.begin; token < all.end; token = token_next_counted(token)) {
        locals_step(locals, token);
        if (token_is_triple(token, "<"))
            check_launch(finder, token);
        if (token->kind != TOKEN_NAME || (token > all.begin && token_in(token - 1, ". -> ::")))
            continue;
        if (token_is(token, "dim3") && token_is(token + 1, "("))
            check_shape(finder, span_inside(token + 1));
        for (size_t i = 0; g_str_has_prefix(token->text, "cuda") && i < G_N_ELEMENTS(calls); i++)
            if (token_in(token, calls[i].names))
                check_call(finder, token, calls[i].kind, calls[i].size_at);
        check_name(finder, token, token == all.begin);
    }
    finder->locals = NULL;
}

char *slips_find(const Scope *scope, const Cell *cell) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(GHashTable) mentioned = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) assigned = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) scaled = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) lengths = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) bare_sizes = g_array_new(false, false, sizeof(BareSize));
    Finder finder = {scope,
                     cell,
                     .strings = strings,
                     .mentioned = mentioned,
                     .assigned = assigned,
                     .scaled = scaled,
                     .lengths = lengths,
                     .bare_sizes = bare_sizes,
                     .out = g_string_new(NULL)};
    FOR_EACH (const Item, item, cell->items)
        check_item(&finder, item);
    const Token *told = NULL;
    for (guint i = 0; i < bare_sizes->len; i++) {
        const BareSize *bare = &g_array_index(bare_sizes, BareSize, i);
        if (bare->call != told && g_hash_table_contains(lengths, bare->key))
            warn(&finder, told = bare->call, bare->warning);
    }
    return g_string_free(finder.out, false);
}
