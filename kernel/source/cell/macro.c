#include "kernel/source/cell/macro.h"

#include <string.h>

#include "kernel/source/cell/declaration.h"
#include "kernel/source/cell/lexer.h"

// Past these, the rest is left for the compilers to expand, or to refuse.
enum { NESTING_LIMIT = 64, EXPANSION_LIMIT = 100000, CELL_EXPANSION_LIMIT = 300000 };
// The budget pays 1 for each expansion, and 1 for so many bytes of the tokens that it makes.
enum { BYTES_PER_COST = 512 };

static const char spaces[] = "__global__ __device__ __host__ __constant__ __managed__";

typedef struct {
    const Macros *macros;
    bool everything;
    const Macro *active[NESTING_LIMIT];
    int depth;
    int budget;
} Expander;

Macro *macro_parse(Strings *strings, const Token *directive) {
    g_autoptr(Tokens) tokens = lex_inside(strings, directive);
    Span all = tokens_span(tokens);
    if (!token_is(all.begin, "define") || all.begin[1].kind != TOKEN_NAME)
        return NULL;
    const Token *after = all.begin + 2;
    Macro *macro = g_new(Macro, 1);
    *macro = (Macro){g_steal_pointer(&tokens), all.begin[1].text, .body = {after, all.end}};
    if (token_is(after, "(") && !after->spaced) {
        macro->is_function_like = true;
        macro->parameters = span_inside(after);
        macro->body.begin = token_skip(after);
    }
    return macro;
}

void macro_free(Macro *macro) {
    if (macro)
        g_array_unref(macro->tokens);
    g_free(macro);
}

// The parameter's position, or -1.
static int find_parameter(const Macro *macro, const char *name, bool *takes_rest) {
    int position = 0;
    for (const Token *token = macro->parameters.begin; token < macro->parameters.end; token++) {
        *takes_rest = token_is(token, "...") || token_is(token + 1, "...");
        if (token->kind == TOKEN_NAME ? token_is(token, name)
                                      : token_is(token, "...") && g_str_equal(name, "__VA_ARGS__"))
            return position;
        position += token_is(token, ",");
    }
    return -1;
}

bool macro_has_parameter(const Macro *macro, const char *name) {
    bool takes_rest = false;
    return find_parameter(macro, name, &takes_rest) >= 0;
}

static const Macro *find_macro(const Macros *macros, const Token *token) {
    return token->kind == TOKEN_NAME ? macros->find(macros->context, token->text) : NULL;
}

const Macro *macros_invoked(const Macros *macros, const Token *token, const Token **end) {
    const Macro *macro = find_macro(macros, token);
    if (!macro || (macro->is_function_like && !token_is(token + 1, "(")))
        return NULL;
    *end = macro->is_function_like ? token_skip(token + 1) : token + 1;
    return macro;
}

// Whether any of `words` is in the macro's body, or in that of one it names.
static bool leads_to(const Macros *macros, const Macro *macro, const char *words) {
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_ptr_array_add(found, (void *)macro);
    for (guint i = 0; i < found->len; i++) {
        Span body = ((const Macro *)found->pdata[i])->body;
        if (span_has(body, words))
            return true;
        for (const Token *token = body.begin; token < body.end; token++) {
            const Macro *named = find_macro(macros, token);
            if (named && !g_ptr_array_find(found, named, NULL))
                g_ptr_array_add(found, (void *)named);
        }
    }
    return false;
}

static bool declares(const Macros *macros, const Macro *macro, int depth) {
    const Token *first = macro->body.begin, *end = NULL;
    if (first->kind == TOKEN_END)
        return !macro->is_function_like;
    if (token_in(first, "static inline extern template typedef using namespace constexpr "
                        "static_assert __attribute__ __forceinline__"))
        return true;
    const Macro *inner = macros_invoked(macros, first, &end);
    if (inner && depth < NESTING_LIMIT && declares(macros, inner, depth + 1))
        return true;
    Declaration declaration;
    if (!declaration_parse(first, NULL, &declaration))
        return false;
    return declaration.class_body ||
           (declaration.has_type && declaration.first.name &&
            (token_is_keyword(first) || declaration.first.name == declaration.specifiers.end ||
             span_has(macro->body, "; = {")));
}

// `<<<grid, block>>>` alone, which spares an editor's C++ parser.
static bool is_launch_configuration(const Macro *macro) {
    const Token *first = macro->body.begin;
    return token_is(first, "<") && token_is(first + 1, "<") && token_is(first + 2, "<");
}

static bool has_lone_brace(const Macro *macro) {
    int depth = 0;
    for (const Token *token = macro->body.begin; token < macro->body.end; token++)
        depth += token_is(token, "{") - token_is(token, "}");
    return depth != 0;
}

// As in `EACH_TYPE(MAKE_KERNEL)`.
static bool is_handed_space(const Macros *macros, const Macro *macro, const Token *use) {
    Span arguments = macro->is_function_like ? span_inside(use + 1) : (Span){0};
    for (const Token *token = arguments.begin; token < arguments.end; token++) {
        const Macro *named = find_macro(macros, token);
        if (token_in(token, spaces) || (named && leads_to(macros, named, spaces)))
            return true;
    }
    return false;
}

static bool ends_in_kernel_parameters(const Tokens *tokens) {
    enum { LONGEST_HEAD = 1000 };
    Span all = tokens_span(tokens);
    int depth = 0;
    bool has_opened = false;
    for (const Token *token = all.end; token > all.begin && all.end - token < LONGEST_HEAD;) {
        if (token_in(--token, "__global__ ; { }"))
            return token_is(token, "__global__") && depth == 1;
        depth += token_in(token, "( [") - token_in(token, ") ]");
        if (depth == 1 && !has_opened && token_is(token, "(") && token > all.begin &&
            token_in(token - 1, "__launch_bounds__ __cluster_dims__ __maxnreg__"))
            return false;
        has_opened |= depth == 1;
    }
    return false;
}

// A stub needs a kernel's parameters one by one, with their names. One word cannot hide those.
static bool may_hide_parameters(const Macros *macros, const Macro *macro, const Tokens *before) {
    const Token *first = macro->body.begin;
    bool is_one_word = first + 1 == macro->body.end && !macro->is_function_like &&
                       !token_is(first, ",") && !find_macro(macros, first);
    return !is_one_word && ends_in_kernel_parameters(before);
}

bool macros_hide_shape(const Macros *macros, const Token *use, const Tokens *before,
                       bool at_start) {
    const Macro *macro = find_macro(macros, use);
    return is_launch_configuration(macro) || has_lone_brace(macro) ||
           leads_to(macros, macro, spaces) || may_hide_parameters(macros, macro, before) ||
           (at_start && (declares(macros, macro, 0) || is_handed_space(macros, macro, use)));
}

// The argument that a token of the body stands for. False if it is no parameter.
static bool find_argument(const Macro *macro, const Token *use, const Token *token, Span *out) {
    bool takes_rest = false;
    int position = token->kind == TOKEN_NAME ? find_parameter(macro, token->text, &takes_rest) : -1;
    if (position < 0)
        return false;
    Span all = span_inside(use + 1);
    const Token *begin = all.begin;
    int depth = 0; // Only parentheses protect a comma.
    for (const Token *at = all.begin; at < all.end; at++) {
        depth += token_is(at, "(") - token_is(at, ")");
        if (depth > 0 || !token_is(at, ","))
            continue;
        if (position == 0 && !takes_rest)
            all.end = at;
        else if (position > 0 && --position == 0)
            begin = at + 1;
    }
    *out = (Span){position > 0 ? all.end : begin, all.end};
    return true;
}

static void paste(Strings *strings, Tokens *out, Span right) {
    Token left = g_array_index(out, Token, out->len - 1);
    if (token_is(&left, ",")) { // GNU's `, ##__VA_ARGS__`
        g_array_set_size(out, out->len - (right.begin == right.end));
    } else if (right.begin < right.end) {
        g_array_set_size(out, out->len - 1);
        tokens_add_code(out, strings, &left, "%s%s", left.text, right.begin++->text);
    }
    tokens_add_span(out, right);
}

static void expand_span(Expander *expander, Span span, Tokens *out);

static void add_argument(Expander *expander, const Macro *macro, Span argument, Tokens *out) {
    bool was_everything = expander->everything;
    guint start = out->len;
    // A name that is pasted together further in must be built from expanded parts.
    expander->everything |= !span_has(macro->body, "##") && leads_to(expander->macros, macro, "##");
    if (expander->everything)
        expand_span(expander, argument, out);
    else
        tokens_add_span(out, argument);
    expander->everything = was_everything;
    if (out->len > start)
        g_array_index(out, Token, start).spaced = true;
}

static Tokens *substitute(Expander *expander, const Macro *macro, const Token *use) {
    Strings *strings = expander->macros->strings;
    Tokens *out = tokens_new();
    guint operand_start = 0;
    for (const Token *token = macro->body.begin; token < macro->body.end; token++) {
        Span argument;
        if (token_is(token, "##") && token + 1 < macro->body.end) {
            token++;
            if (!find_argument(macro, use, token, &argument))
                argument = (Span){token, token + 1};
            if (out->len > operand_start)
                paste(strings, out, argument);
            else
                tokens_add_span(out, argument);
            continue;
        }
        operand_start = out->len;
        if (token_is(token, "#") && find_argument(macro, use, token + 1, &argument)) {
            g_autofree char *text = span_text(argument);
            tokens_add_code(out, strings, token++, "%s", strings_quote(strings, text));
        } else if (!find_argument(macro, use, token, &argument)) {
            tokens_add(out, token);
        } else if (token_is(token + 1, "##")) {
            tokens_add_span(out, argument);
        } else {
            add_argument(expander, macro, argument, out);
        }
    }
    return out;
}

// The result stands at the invocation, and owes nothing to the cell that defined the macro.
static void move_to(Tokens *tokens, Strings *strings, const Token *use) {
    for (guint i = 0; i < tokens->len; i++) {
        Token *token = &g_array_index(tokens, Token, i);
        Token moved = *use;
        moved.kind = token->kind;
        moved.spaced = token->spaced || i == 0;
        moved.text = strings_copy(strings, token->text, -1);
        *token = moved;
    }
}

static size_t bytes_of(Span span) {
    size_t bytes = 0;
    for (const Token *token = span.begin; token < span.end; token++)
        bytes += sizeof *token + strlen(token->text);
    return bytes;
}

// One substitution alone can square the size of a cell.
static bool can_afford(const Expander *expander, const Macro *macro, const Token *use) {
    size_t copies = 0;
    for (const Token *token = macro->body.begin; token < macro->body.end; token++)
        copies += token->kind == TOKEN_NAME && macro_has_parameter(macro, token->text);
    return copies < 2 ||
           copies * bytes_of(span_inside(use + 1)) / BYTES_PER_COST < (size_t)expander->budget;
}

static void expand(Expander *expander, const Macro *macro, const Token *use, Tokens *out) {
    expander->budget--;
    expander->active[expander->depth++] = NULL; // Its arguments may use the macro again.
    g_autoptr(Tokens) substituted = substitute(expander, macro, use);
    move_to(substituted, expander->macros->strings, use);
    expander->budget -= (int)(bytes_of(tokens_span(substituted)) / BYTES_PER_COST);
    expander->active[expander->depth - 1] = macro;
    expand_span(expander, tokens_span(substituted), out);
    expander->depth--;
}

static bool should_expand(const Expander *expander, const Macro *macro, const Token *use,
                          const Tokens *before, bool at_start) {
    if (expander->depth == NESTING_LIMIT || expander->budget <= 0)
        return false;
    for (int i = 0; i < expander->depth; i++)
        if (expander->active[i] == macro)
            return false;
    return (expander->everything || leads_to(expander->macros, macro, "##") ||
            macros_hide_shape(expander->macros, use, before, at_start)) &&
           can_afford(expander, macro, use);
}

static void expand_span(Expander *expander, Span span, Tokens *out) {
    bool at_start = true;
    for (const Token *token = span.begin, *end = NULL; token < span.end; token = end) {
        const Macro *macro = macros_invoked(expander->macros, token, &end);
        if (macro && end <= span.end && should_expand(expander, macro, token, out, at_start)) {
            expand(expander, macro, token, out);
        } else {
            tokens_add(out, token);
            at_start = token_in(token, "; }");
            end = token + 1;
        }
    }
}

void macros_expand_all(const Macros *macros, Span span, Tokens *out) {
    expand_span(&(Expander){macros, .everything = true, .budget = EXPANSION_LIMIT}, span, out);
}

bool macros_expand_shape(const Macros *macros, const Token *token, int *spent, Tokens *out) {
    Expander expander = {macros, .budget = EXPANSION_LIMIT};
    const Macro *macro = find_macro(macros, token);
    if (*spent > CELL_EXPANSION_LIMIT || !can_afford(&expander, macro, token))
        return false;
    expand(&expander, macro, token, out);
    *spent += EXPANSION_LIMIT - expander.budget;
    return true;
}
