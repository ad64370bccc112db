#include "kernel/source/cell/spelled_access.h"

#include "kernel/source/cell/lexer.h"

static GStrv list_parameters(const Token *opener) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const Token *token = opener + 1;
         token->kind && !token_closes(token) && !token_is(token, ">");) {
        const char *name = "";
        bool is_default = false;
        for (; token->kind && !token_closes(token) && !token_in(token, ", >");
             token = token_skip_with_angles(token)) {
            is_default |= token_is(token, "=");
            name = token_is_identifier(token) && !is_default ? token->text : name;
        }
        g_strv_builder_add(names, name);
        token += token_is(token, ",");
    }
    return g_strv_builder_end(names);
}

// The name in the definition of the kernel `name`, or NULL. `heading` is the `<` of its template's.
static const Token *find_kernel(const Tokens *tokens, const char *name, const Token **heading) {
    g_autofree char *family = g_strndup(name, strcspn(name, "<"));
    const char *last = strrchr(family, ':') ? strrchr(family, ':') + 1 : family;
    bool is_kernel = false;
    *heading = NULL;
    for (const Token *token = tokens_span(tokens).begin; token->kind; token++) {
        bool is_end = token_in(token, "; {");
        *heading = token_is(token, "template") ? token + 1 : is_end ? NULL : *heading;
        is_kernel = token_is(token, "__global__") || (is_kernel && !is_end);
        if (is_kernel && token_is(token, last) && token_is(token + 1, "(") &&
            !token_is(token_skip(token + 1), ";"))
            return token;
    }
    return NULL;
}

GStrv spelled_access_parameters(const char *source, const char *name) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, "", source);
    const Token *heading, *kernel = find_kernel(tokens, name, &heading);
    return kernel ? list_parameters(kernel + 1) : NULL;
}

char *spelled_access_bindings(const char *source, const char *name) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_cell(strings, "", source);
    GString *bindings = g_string_new(NULL);
    const Token *heading;
    if (!strchr(name, '<') || !find_kernel(tokens, name, &heading) || !heading)
        return g_string_free(bindings, false);
    g_auto(GStrv) names = list_parameters(heading);
    g_autoptr(Tokens) arguments = lex_source(strings, "", strchr(name, '<') + 1);
    const Token *token = tokens_span(arguments).begin;
    for (char **each = names; *each && token->kind; each++, token += token->kind != TOKEN_END) {
        if (token->kind == TOKEN_NUMBER)
            g_string_append_printf(bindings, "constexpr int %s = %s; ", *each, token->text);
        while (token->kind && !token_is(token, ","))
            token = token_skip_with_angles(token);
    }
    return g_string_free(bindings, false);
}

// name (("[" ... "]") | (("." | "->") name))*, with at least one subscript; else it is empty.
static Span subscript_at(const Token *name) {
    const Token *end = name + 1;
    bool has_index = false;
    while (token_is(end, "[") ||
           (token_in(end, ". ->") && end[1].kind == TOKEN_NAME && !token_is(end + 2, "("))) {
        has_index |= token_is(end, "[");
        end = token_is(end, "[") ? token_skip(end) : end + 2;
    }
    return (Span){name, has_index ? end : name};
}

// One whose address is taken may do anything.
static bool may_do(Span all, Span subscript, Deed deed) {
    const Token *before = subscript.begin > all.begin ? subscript.begin - 1 : all.end;
    bool is_changed =
        token_in(subscript.end, "+= -= *= /= %= &= |= ^= <<= ++ --") || token_in(before, "++ --");
    if (token_is(before, "&"))
        return true;
    return token_is(subscript.end, "=") ? deed == DEED_WRITES
                                        : deed == DEED_READS || (is_changed && deed == DEED_WRITES);
}

char *spelled_access_find(const char *line, const char *name, Deed deed) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_source(strings, "", line);
    Span all = tokens_span(tokens), found = {0};
    bool is_mentioned = false;
    for (const Token *token = all.begin; token < all.end; token++)
        is_mentioned |= token_is(token, name);
    for (const Token *token = all.begin; token < all.end; token++) {
        if (!token_is_identifier(token) || (is_mentioned && !token_is(token, name)) ||
            (token > all.begin && token_in(token - 1, ". ->")))
            continue;
        Span subscript = subscript_at(token);
        if (subscript.end == token || !may_do(all, subscript, deed))
            continue;
        if (found.begin && !spans_are_alike(found, subscript))
            return is_mentioned ? g_strdup(name) : NULL;
        found = subscript;
    }
    return found.begin ? span_text(found) : is_mentioned ? g_strdup(name) : NULL;
}
