#include "kernel/source/cell/layout.h"

enum { NESTING_LIMIT = 64 };

typedef struct {
    const Scope *scope;
    GString *text;
    GPtrArray *items; // Those found so far; they are described in turn.
    bool is_numbers;
} Description;

static bool is_number_type(const char *name) {
    return g_regex_match_simple(
        "^((u?(char|short|int|long|longlong)|float|double)[1-4]|"
        "u?int(8|16|32|64)_t|size_t|uint|dim3|(__)?half2?|"
        "(__)?nv_bfloat162?|__nv_fp8\\w+|cu(Float|Double)?Complex|std|array|pair|complex)$",
        name, 0, 0);
}

static void note_name(Description *description, const char *name) {
    const GPtrArray *items = scope_find(description->scope, name);
    bool is_ours = false;
    FOR_EACH (Item, item, items) {
        if (!item_is_fixed(item))
            continue;
        is_ours = true;
        if (!item->is_prototype && !g_ptr_array_find(description->items, item, NULL))
            g_ptr_array_add(description->items, item);
    }
    description->is_numbers = description->is_numbers && (is_ours || is_number_type(name));
}

// `own_name` is declared by the span, and so says nothing of the type.
static void describe_span(Description *description, Span span, const Token *own_name) {
    for (const Token *token = span.begin; token < span.end; token++) {
        g_string_append_printf(description->text, "%s ", token->text);
        if (token_is_identifier(token) && token != own_name)
            note_name(description, token->text);
        description->is_numbers &= !token_in(token, "* & && virtual");
    }
}

static void describe_members(Description *description, const Token *body, int depth);

static void describe_declaration(Description *description, const Declaration *declaration,
                                 int depth) {
    Span specifiers = declaration->specifiers;
    const Token *body = declaration->class_body;
    if (body && !token_is(declaration->class_key, "enum") && depth < NESTING_LIMIT) {
        describe_span(description, (Span){specifiers.begin, body}, declaration->class_name);
        describe_members(description, body, depth + 1);
        specifiers.begin = token_skip(body);
    }
    Declarator declarator = declaration->first;
    do {
        Span bits = declarator.initializer;
        describe_span(description, specifiers, NULL);
        describe_span(description, declarator.all, declarator.name);
        if (token_is(bits.begin, ":"))
            describe_span(description, bits, NULL);
    } while (declaration_next_declarator(NULL, &declarator));
}

static void describe_members(Description *description, const Token *body, int depth) {
    Span rest = span_inside(body);
    for (Declaration member; declaration_next_member(&rest, &member);) {
        if (member.first.parameters && declaration_has(&member, "virtual"))
            describe_span(description, (Span){member.all.begin, member.first.all.end}, NULL);
        else if (member.all.begin->kind == TOKEN_DIRECTIVE || token_is(member.all.begin, "using"))
            describe_span(description, member.all, NULL);
        else if (member.has_type && declaration_has(&member, "constexpr const") &&
                 declaration_has(&member, "static") && !member.first.parameters)
            describe_span(description, member.all, member.first.name); // It may be an array's size.
        else if (member.has_type && !member.first.parameters &&
                 !declaration_has(&member, "static friend"))
            describe_declaration(description, &member, depth);
    }
}

static void describe_item(Description *description, const Item *item) {
    const Declaration *declaration = &item->declaration;
    g_string_append(description->text, item->enclosure.opening); // It holds any #pragma pack.
    if (item->kind == ITEM_MACRO)
        describe_span(description, item->macro->body, NULL);
    else if (item->kind == ITEM_TYPE && declaration->class_body)
        describe_declaration(description, declaration, 0);
    else
        describe_span(description, item_span(item), NULL);
}

static Description describe(const Scope *scope, Span type) {
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    Description description = {scope, g_string_new(NULL), items, true};
    describe_span(&description, type, NULL);
    g_string_truncate(description.text, 0);
    for (guint i = 0; i < items->len; i++)
        describe_item(&description, items->pdata[i]);
    description.items = NULL;
    return description;
}

char *layout_of(const Scope *scope, Span type) {
    return g_string_free(describe(scope, type).text, FALSE);
}

bool layout_is_numbers(const Scope *scope, Span type) {
    Description description = describe(scope, type);
    g_string_free(description.text, TRUE);
    return description.is_numbers;
}
