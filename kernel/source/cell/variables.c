#include "kernel/source/cell/variables.h"

#include <string.h>

#include "kernel/source/cell/constants.h"
#include "kernel/source/cell/lambdas.h"
#include "kernel/source/cell/lexer.h"

// Whether the rest of the cell hands `name` to a call such as cudaMemcpyFromSymbol.
static bool is_used_as_symbol(const Token *name) {
    for (const Token *token = name; token->kind != TOKEN_END; token++)
        if (token->kind == TOKEN_NAME && g_str_has_prefix(token->text, "cuda") &&
            strstr(token->text, "Symbol") && token_is(token + 1, "(") &&
            span_has(span_inside(token + 1), name->text))
            return true;
    return false;
}

static ItemKind kind_of(const Builder *builder, Item *item, const Token *name) {
    const Declaration *declaration = &item->declaration;
    if (declaration_has(declaration, "constexpr")) {
        item->is_mutable = constants_is_mutable(builder->scope, item);
        return item->is_mutable ? ITEM_VERBATIM : ITEM_CONSTANT;
    }
    if (declaration_has(declaration, "__device__ __constant__ __managed__")) {
        Span initializer = declaration->first.initializer;
        bool is_fixed = constants_is_const(declaration) && initializer.end > initializer.begin;
        return is_fixed && !is_used_as_symbol(name) ? ITEM_CONSTANT : ITEM_DEVICE_VARIABLE;
    }
    if (builder->cell->is_program)
        return constants_is_const(declaration) ? ITEM_CONSTANT : ITEM_VERBATIM;
    return constants_is_const(declaration) && constants_is_repeatable(builder->scope, item)
               ? ITEM_CONSTANT
               : ITEM_VARIABLE;
}

// A conditional may give a variable's type or its name to one side alone.
static bool is_whole_on_each_side(const Item *item) {
    Span specifiers = item->declaration.specifiers;
    Side typed = 0;
    for (const Token *token = specifiers.begin; token < specifiers.end; token++)
        typed |= token->sides;
    return (typed & item->declaration.first.name->sides) == item->sides;
}

static void add_one(Builder *builder, Span specifiers, const Declarator *declarator) {
    Tokens *tokens = tokens_new();
    tokens_add_span(tokens, specifiers);
    guint start = tokens->len;
    tokens_add_span(tokens, declarator->all);
    g_array_index(tokens, Token, start).spaced = true;
    lambdas_capture_variables(builder, declarator->initializer, tokens);
    tokens_add_code(tokens, builder->cell->strings, declarator->initializer.end - 1, ";");
    g_array_index(tokens, Token, tokens->len - 1).sides = declarator->name->sides;

    Item *item = builder_add(builder, ITEM_VARIABLE, tokens);
    declaration_parse(item_span(item).begin, &builder->known, &item->declaration);
    bool is_unbound = token_in(declarator->name - 1, "& &&") &&
                      declarator->initializer.begin == declarator->initializer.end;
    if (!item->declaration.first.name || item->declaration.first.parameters || is_unbound ||
        !is_whole_on_each_side(item)) {
        item->kind = ITEM_CHECK;
        return;
    }
    item->kind = kind_of(builder, item, declarator->name);
    if (item->kind == ITEM_VARIABLE || item->kind == ITEM_VERBATIM)
        item->sides &= SIDE_HOST;
    builder_add_name(builder, item->names, declarator->name->text);
    builder_define(builder, item);
}

void variables_add(Builder *builder, const Declaration *declaration) {
    Declarator declarator = declaration->first;
    do {
        const Token *end = declarator.initializer.end;
        if (!declarator.name || (end->kind != TOKEN_END && !token_in(end, ", ;"))) {
            builder_add_terminated(builder, ITEM_CHECK, declaration->all); // The compiler says why.
            return;
        }
        add_one(builder, declaration->specifiers, &declarator);
    } while (declaration_next_declarator(&builder->known, &declarator));
}

bool variables_is_structured_binding(const Declaration *declaration) {
    const Declarator *first = &declaration->first;
    return declaration_has(declaration, "auto") && !first->name &&
           token_is(first->qualified.begin, "[");
}

static void add_generated(Builder *builder, const Tokens *tokens) {
    Declaration declaration;
    declaration_parse(tokens_span(tokens).begin, &builder->known, &declaration);
    variables_add(builder, &declaration);
}

// One hidden variable holds the whole, and each name is a variable taken out of it.
void variables_add_structured_binding(Builder *builder, const Declaration *declaration) {
    Strings *strings = builder->cell->strings;
    const Token *bracket = declaration->first.qualified.begin;
    Span names = span_inside(bracket);
    g_autofree char *list = span_text(names);
    g_autofree char *whole =
        g_strcanon(g_strconcat("icuda_", list, NULL), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    g_autoptr(Tokens) tokens = tokens_new();
    tokens_add_span(tokens, (Span){declaration->all.begin, bracket});
    tokens_add_code(tokens, strings, bracket, "%s", whole);
    tokens_add_span(tokens, (Span){token_skip(bracket), declaration->all.end});
    add_generated(builder, tokens);

    const char *reference = span_has(declaration->first.all, "& &&") ? "&" : "";
    for (const Token *name = names.begin; name < names.end; name += 2) {
        g_array_set_size(tokens, 0);
        tokens_add_code(tokens, strings, name,
                        "auto %s%s = []() -> auto %s { auto &[%s] = %s; return %s; }();", reference,
                        name->text, reference, list, whole, name->text);
        add_generated(builder, tokens);
    }
}
