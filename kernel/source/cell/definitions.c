#include "kernel/source/cell/definitions.h"

#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/signature.h"
#include "kernel/source/cell/spelled_type.h"
#include "kernel/source/cell/variables.h"

static Item *add_outlined(Builder *builder, ItemKind kind, Span span) {
    Item *item = builder_add_terminated(builder, kind, span);
    declaration_parse(item_span(item).begin, NULL, &item->declaration);
    return item;
}

// Makes the notebook's classes and enumerations in `span` bring `item` along.
static void own_by_classes(Builder *builder, Item *item, Span span) {
    g_autoptr(Mentions) names = spelled_type_names(builder->scope, span);
    FOR_EACH (const char, name, names->names) {
        const Item *type = scope_find_kind(builder->scope, name, ITEM_TYPE, SIDE_BOTH);
        if (type && type->declaration.class_key)
            builder_add_name(builder, item->owners, name);
    }
}

// The same; failing any, everything does.
static void own_by_types(Builder *builder, Item *item, Span span) {
    own_by_classes(builder, item, span);
    if (item->owners->len == 0)
        builder_add_name(builder, item->owners, OWNER_EVERYTHING);
}

// The compiler and the libraries' templates look for these beside their arguments' types.
static bool is_found_by_arguments(const char *name) {
    return word_in(name,
                   "swap iter_swap iter_move begin end cbegin cend rbegin rend size data empty "
                   "get hash_value make_error_code make_error_condition to_string abs fabs "
                   "sqrt pow exp log sin cos conj norm real imag min max isnan isinf");
}

// One for any type, or for a library's, is not tied to a class.
static void own_by_arguments(Builder *builder, Item *item) {
    Span parameters = span_inside(item->declaration.first.parameters);
    own_by_classes(builder, item, parameters);
    if (item->owners->len == 0 && (item_is_template(item) || span_has(parameters, "::")))
        builder_add_name(builder, item->owners, OWNER_EVERYTHING);
}

static bool is_class(const Builder *builder, const Token *name) {
    const Item *type = scope_find_kind(builder->scope, name->text, ITEM_TYPE, SIDE_BOTH);
    return type && type->declaration.class_key;
}

// A macro of this cell may stand for the name; one from an earlier cell is being replaced.
static const char *declared_name(const Builder *builder, const Token *name) {
    const Item *item = scope_find_kind(builder->scope, name->text, ITEM_MACRO, SIDE_BOTH);
    bool renames = item && item->cell == builder->cell &&
                   item->macro->body.begin + 1 == item->macro->body.end &&
                   token_is_identifier(item->macro->body.begin);
    return renames ? item->macro->body.begin->text : name->text;
}

// Names a function, or a variable that is emitted as it was written.
static void name_by_declarator(Builder *builder, Item *item) {
    const Declarator *declarator = &item->declaration.first;
    if (declarator->owner && is_class(builder, declarator->owner)) {
        const Token *name = declarator->name - token_is(declarator->name - 1, "~");
        g_autofree char *member = span_text((Span){name, declarator->qualified.end});
        g_autofree char *full = g_strconcat(declarator->owner->text, "::", member, NULL);
        builder_add_name(builder, item->names, full);
        builder_add_name(builder, item->owners, declarator->owner->text);
    } else if (token_is(declarator->name, "operator")) {
        g_autoptr(GString) name = g_string_new(NULL);
        for (const Token *token = declarator->name; token < declarator->qualified.end; token++)
            g_string_append(name, token->text);
        builder_add_name(builder, item->names, name->str);
        own_by_types(builder, item, declarator->all);
    } else {
        builder_add_name(builder, item->names, declared_name(builder, declarator->name));
    }
}

// A member defined outside its class may leave its execution space to the declaration inside.
static const Declaration *space_source(const Builder *builder, const Item *item,
                                       Declaration *inside) {
    const Declarator *declarator = &item->declaration.first;
    const Item *class = declarator->owner ? scope_find_kind(builder->scope, declarator->owner->text,
                                                            ITEM_TYPE, SIDE_BOTH)
                                          : NULL;
    if (class && class->declaration.class_body &&
        !declaration_has(&item->declaration, "__host__ __device__")) {
        g_autofree char *signature = signature_of(builder->scope, &item->declaration);
        Span rest = span_inside(class->declaration.class_body);
        while (declaration_next_member(&rest, inside)) {
            if (!inside->first.name || !token_is(inside->first.name, declarator->name->text))
                continue;
            g_autofree char *other = signature_of(builder->scope, inside);
            if (g_str_equal(signature, other))
                return inside;
        }
    }
    return &item->declaration;
}

static void add_function(Builder *builder, Span span) {
    Item *item = add_outlined(builder, ITEM_FUNCTION, span);
    const Declaration *declaration = &item->declaration;
    Declaration inside;
    const Declaration *spaces = space_source(builder, item, &inside);
    item->is_kernel = declaration_has(declaration, "__global__");
    item->is_prototype =
        declaration->body.begin == declaration->body.end && !token_is(declaration->body.begin, "=");
    if (!declaration_has(spaces, "__global__ __device__ constexpr"))
        item->sides &= SIDE_HOST;
    else if (declaration->first.owner && !declaration_has(spaces, "__host__ __global__ constexpr"))
        item->sides &= SIDE_DEVICE;
    name_by_declarator(builder, item);
    if (!item->is_kernel && declaration->first.parameters && is_found_by_arguments(item_name(item)))
        own_by_arguments(builder, item);
    builder_define(builder, item);
}

static void name_enumerators(Item *item) {
    const Declaration *declaration = &item->declaration;
    if (!declaration->class_body || !token_is(declaration->class_key, "enum") ||
        token_in(declaration->class_key + 1, "class struct"))
        return;
    Span list = span_inside(declaration->class_body);
    // There may be thousands, and builder_add_name searches the whole list for each.
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (char, name, item->names)
        g_hash_table_add(seen, name);
    for (const Token *token = list.begin; token < list.end; token = token_find(token, ",") + 1) {
        while (token->kind == TOKEN_DIRECTIVE)
            token++;
        if (token_is_identifier(token) && g_hash_table_add(seen, (void *)token->text))
            g_ptr_array_add(item->names, (void *)token->text);
    }
}

static void apply_packing(Builder *builder, Item *item) {
    int packing = g_array_index(builder->packings, int, builder->packings->len - 1);
    if (packing == 0)
        return;
    Strings *strings = builder->cell->strings;
    Enclosure *enclosure = &item->enclosure;
    enclosure->opening =
        strings_printf(strings, "%s_Pragma(\"pack(push, %d)\") ", enclosure->opening, packing);
    enclosure->closing = strings_printf(strings, " _Pragma(\"pack(pop)\")%s", enclosure->closing);
}

static void add_type(Builder *builder, Span span) {
    Item *item = add_outlined(builder, ITEM_TYPE, span);
    const Declaration *declaration = &item->declaration;
    const Token *class_name = declaration->class_name;
    Declarator declarator = declaration->first;
    // `typedef struct A A;` adds nothing to `struct A;`.
    item->is_prototype = class_name && !declaration->class_body &&
                         (!declarator.name || token_is(declarator.name, class_name->text));
    if (class_name && (declaration->class_body || item->is_prototype))
        builder_add_name(builder, item->names, class_name->text);
    do
        if (declarator.name)
            builder_add_name(builder, item->names, declarator.name->text);
    while (declaration_next_declarator(NULL, &declarator));
    name_enumerators(item);

    // Nothing names `std::hash<Point>` but the library.
    if (signature_is_specialisation(declaration) && class_name && declaration->class_body &&
        (token_is(class_name - 1, "::") || g_str_has_prefix(item->enclosure.path, "std::")))
        own_by_types(builder, item, (Span){class_name + 1, declaration->class_body});
    apply_packing(builder, item);
    builder_define(builder, item);
}

// `struct A {...} a;` defines a type, and then variables whose specifiers only name it.
static Tokens *split_off_type(Builder *builder, const Declaration *declaration) {
    Strings *strings = builder->cell->strings;
    const Token *key = declaration->class_key, *body = declaration->class_body;
    const Token *name = declaration->class_name, *after = token_skip(body);
    const char *name_text =
        name ? name->text : strings_printf(strings, "%s_type", declaration->first.name->text);

    g_autoptr(Tokens) type = tokens_new();
    tokens_add(type, key);
    if (!name)
        tokens_add_code(type, strings, key, "%s", name_text);
    tokens_add_span(type, (Span){key + 1, after});
    add_type(builder, tokens_span(type));

    Tokens *rest = tokens_new();
    tokens_add_span(rest, (Span){declaration->all.begin, key});
    tokens_add_code(rest, strings, after - 1, "%s", name_text);
    tokens_add_span(rest, (Span){after, declaration->all.end});
    return rest;
}

static bool is_verbatim(const Declaration *declaration) {
    const Declarator *first = &declaration->first;
    return declaration->templates.end > declaration->templates.begin || first->owner ||
           declaration_has(declaration, "__shared__ thread_local") ||
           (declaration_has(declaration, "extern") &&
            first->initializer.begin == first->initializer.end);
}

// Device code can read a class's constant only where it is a number.
static bool is_member_object(const Declaration *declaration) {
    const Token *type = declaration->specifiers.end - 1;
    return declaration->first.owner && !token_is_keyword(type) &&
           !g_str_has_suffix(type->text, "_t") &&
           !declaration_has(declaration, "constexpr __device__ __constant__");
}

static void add_verbatim(Builder *builder, Span span) {
    Item *item = add_outlined(builder, ITEM_VERBATIM, span);
    const Declaration *declaration = &item->declaration;
    item->is_prototype =
        declaration_has(declaration, "extern") && !declaration_has(declaration, "__shared__");
    if (declaration_has(declaration, "__shared__"))
        item->sides &= SIDE_DEVICE;
    else if (!declaration_has(declaration, "const constexpr __device__ __constant__") ||
             is_member_object(declaration))
        item->sides &= SIDE_HOST;
    name_by_declarator(builder, item);
    for (Declarator next = declaration->first;
         declaration_next_declarator(NULL, &next) && next.name;)
        builder_add_name(builder, item->names, next.name->text);
    builder_define(builder, item);
}

void definitions_add(Builder *builder, const Declaration *declaration) {
    const Declarator *first = &declaration->first;
    if (declaration_has(declaration, "typedef") || (declaration->class_key && !first->name)) {
        add_type(builder, declaration->all);
    } else if (variables_is_structured_binding(declaration)) {
        variables_add_structured_binding(builder, declaration);
    } else if (!first->name) {
        builder_add_terminated(builder, ITEM_CHECK, declaration->all); // The compiler says why.
    } else if (first->parameters) {
        add_function(builder, declaration->all);
    } else if (is_verbatim(declaration)) {
        add_verbatim(builder, declaration->all);
    } else if (declaration->class_body) {
        g_autoptr(Tokens) rest = split_off_type(builder, declaration);
        Declaration variables;
        declaration_parse(tokens_span(rest).begin, &builder->known, &variables);
        variables_add(builder, &variables);
    } else {
        variables_add(builder, declaration);
    }
}

void definitions_add_alias(Builder *builder, Span span) {
    const Token *start = token_find(span.begin, "using namespace");
    bool names_type = token_is(token_skip(token_skip(start)), "=");
    Item *item = builder_add_terminated(builder, names_type ? ITEM_TYPE : ITEM_USING, span);
    Span all = item_span(item);
    if (names_type) {
        item->declaration.has_type = token_is(start, "using");
        builder_add_name(builder, item->names, start[1].text);
    } else if (token_is(start + 1, "namespace")) {
        g_autofree char *text = span_text(all);
        builder_add_name(builder, item->names, text);
        builder_add_name(builder, item->owners, OWNER_EVERYTHING);
    } else {
        for (const Token *token = all.begin; token + 1 < all.end; token++)
            if (token_in(token + 1, ", ;"))
                builder_add_name(builder, item->names, token->text);
    }
    builder_define(builder, item);
}

void definitions_add_namespace(Builder *builder, const Token *name, bool is_inline) {
    Tokens *tokens = tokens_new();
    tokens_add_code(tokens, builder->cell->strings, name, "%s namespace %s {}",
                    is_inline ? "inline" : "", name->text);
    Item *item = builder_add(builder, ITEM_TYPE, tokens);
    builder_add_name(builder, item->names, name->text);
    builder_define(builder, item);
}
