#include "kernel/assist/members.h"

#include <string.h>

#include "kernel/cell/lexer.h"

enum { LONGEST_CHAIN = 16 }; // Of members, aliases or bases; an alias may name itself.

typedef struct {
    const Scope *scope;
    Reference *reference;
    Span code;
    Strings *strings;
} Search;

// The standard library's headers take a compiler to read, so its commonest types are listed.
static const struct {
    const char *types, *members;
} standard_types[] = {
    {"vector string basic_string array map unordered_map set unordered_set",
     "begin empty end size"},
    {"vector string basic_string array", "at back data front"},
    {"vector string basic_string",
     "assign capacity clear erase insert pop_back push_back reserve resize"},
    {"vector", "emplace_back"},
    {"string basic_string", "append c_str compare find length replace rfind substr"},
    {"array", "fill"},
    {"map unordered_map set unordered_set", "clear count emplace erase find insert"},
    {"map unordered_map", "at"},
    {"pair", "first second"},
    {"complex", "imag real"},
};

static bool is_standard(const char *type) {
    for (size_t i = 0; i < G_N_ELEMENTS(standard_types); i++)
        if (word_in(type, standard_types[i].types))
            return true;
    return false;
}

static void add_standard(const Search *search, const char *type, GHashTable *members) {
    for (size_t i = 0; i < G_N_ELEMENTS(standard_types); i++) {
        if (!word_in(type, standard_types[i].types))
            continue;
        g_auto(GStrv) names = g_strsplit(standard_types[i].members, " ", -1);
        for (char **name = names; *name; name++)
            g_hash_table_insert(members, g_string_chunk_insert_const(search->strings, *name), "");
    }
}

// The last name outside brackets, which is the `P` of `const space::P<int> *`.
static const char *type_named_in(Span span) {
    const char *name = "";
    for (const Token *token = span.begin; token < span.end && !token_is(token, "<");
         token = token_skip(token))
        if (token_is_identifier(token))
            name = token->text;
    return name;
}

static void add_declarators(const Declaration *declaration, GHashTable *members) {
    Declarator declarator = declaration->first;
    do {
        if (declaration->has_type && declarator.name && token_is_identifier(declarator.name))
            g_hash_table_insert(members, (char *)declarator.name->text,
                                (char *)type_named_in(declaration->specifiers));
    } while (declarator.name && declaration_next_declarator(NULL, &declarator));
}

static void add_body(const Token *brace, GHashTable *members) {
    Declaration member;
    for (Span rest = span_inside(brace); declaration_next_member(&rest, &member);)
        add_declarators(&member, members);
}

static bool add_vector(const char *type, GHashTable *members) {
    static const char *const axes[] = {"x", "y", "z", "w"};
    if (!g_regex_match_simple("^(u?(char|short|int|long|longlong)|float|double|dim|(__)?half)"
                              "[1-4](_\\d+a)?$",
                              type, 0, 0))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(axes) && (int)i < *strpbrk(type, "1234") - '0'; i++)
        g_hash_table_insert(members, (char *)axes[i], "");
    return true;
}

static bool find_type(const Search *search, const char *type, Declaration *declaration) {
    for (const Token *token = search->code.begin; token < search->code.end; token++)
        if (token_in(token, "struct class union") && token_is(token + 1, type) &&
            token_in(token + 2, "{ :") && declaration_parse(token, NULL, declaration))
            return true;
    const Item *item = scope_find_kind(search->scope, type, ITEM_TYPE, SIDE_BOTH);
    if (!item)
        return false;
    *declaration = item->declaration;
    Span all = item_span(item);
    if (token_is(all.begin, "using"))
        *declaration = (Declaration){.specifiers = {token_find(all.begin, "="), all.end}};
    return true;
}

// From each member's name to its type's.
static GHashTable *members_of(const Search *search, const char *type) {
    GHashTable *members = g_hash_table_new(g_str_hash, g_str_equal);
    Declaration found;
    for (int i = 0; i < LONGEST_CHAIN && find_type(search, type, &found); i++) {
        Span next = found.specifiers; // What it is an alias of, or its base.
        if (found.class_body) {
            add_body(found.class_body, members);
            next = (Span){token_find(found.class_key, ": {"), found.class_body};
        }
        type = type_named_in(next);
    }
    const ReferenceEntry *entry = g_hash_table_lookup(reference_entries(search->reference), type);
    add_standard(search, type, members);
    if (!add_vector(type, members) && entry && entry->body)
        add_body(entry->body, members);
    return members;
}

// The type's name if `name` is being declared here, or NULL.
static const char *declared_type(const Token *name, const Token *begin) {
    const Token *token = name - 1;
    if (token_is(token, ",")) { // The `b` of `P a, b`.
        while (token > begin && !token_in(token - 1, "; { } ("))
            token--;
        Declaration list;
        return declaration_parse(token, NULL, &list) && list.has_type && list.first.name
                   ? type_named_in(list.specifiers)
                   : NULL;
    }
    while (token > begin && token_in(token, "* & const __restrict__"))
        token--;
    if (token_is(token, ">")) {
        while (token > begin && !token_in(token + 1, "< ;"))
            token--;
    }
    bool starts_declaration =
        token == begin || token[-1].kind != TOKEN_PUNCT || token_in(token - 1, "; { } ( , ::");
    return token_is_identifier(token) && starts_declaration ? token->text : NULL;
}

static const char *type_of_name(const Search *search, const Token *name) {
    if (token_in(name, "threadIdx blockIdx blockDim gridDim"))
        return "dim3";
    for (const Token *token = name; token > search->code.begin; token--) {
        const char *type =
            token_is(token, name->text) ? declared_type(token, search->code.begin) : NULL;
        if (type && token != name)
            return type;
    }
    FOR_EACH (const Item, item, scope_find(search->scope, name->text)) {
        if (!item->value)
            return type_named_in(item->declaration.specifiers);
        g_autoptr(Tokens) type = lex_source(search->strings, "", item_type(item));
        return type_named_in(tokens_span(type));
    }
    return "";
}

static const char *type_of(const Search *search, const Token *last, int chain);

static const char *type_of_member(const Search *search, const Token *name, int chain) {
    g_autoptr(GHashTable) members = members_of(search, type_of(search, name - 2, chain + 1));
    const char *type = g_hash_table_lookup(members, name->text);
    return type ? type : "";
}

// Of the expression that ends at `last`. A subscript or a call keeps the name of the type, but what
// a container holds is not known.
static const char *type_of(const Search *search, const Token *last, int chain) {
    const Token *begin = search->code.begin;
    bool is_element = token_is(last, "]");
    for (int depth = 0; last > begin && (depth > 0 || token_closes(last)); last--)
        depth += token_closes(last) - token_opens(last);
    if (last->kind != TOKEN_NAME || chain > LONGEST_CHAIN)
        return "";
    bool is_member = last - begin >= 2 && token_in(last - 1, ". ->");
    const char *type = is_member ? type_of_member(search, last, chain) : type_of_name(search, last);
    return is_element && is_standard(type) ? "" : type;
}

void members_list(const Scope *scope, Reference *reference, Span code, GPtrArray *names) {
    if (code.begin == code.end)
        return;
    g_autoptr(Strings) strings = strings_new();
    Search search = {scope, reference, code, strings};
    g_autoptr(GHashTable) members = members_of(&search, type_of(&search, code.end - 1, 0));
    g_autoptr(GList) keys = g_hash_table_get_keys(members);
    for (const GList *key = keys; key; key = key->next)
        g_ptr_array_add(names, g_strdup(key->data));
}
