#include "kernel/source/cell/sizes.h"

#include "kernel/source/cell/layout.h"
#include "kernel/source/cell/mentions.h"
#include "runtime/shared/json.h"

static Span first_argument(const Token *opener) {
    return (Span){opener + 1, token_find(opener + 1, ",")};
}

// What gives a length at `token` in an initialiser; empty if nothing does.
static Span length_at(const Token *token, bool is_deduced) {
    const Token *after = token_is(token + 1, "<") ? token_skip_angles(token + 1) : NULL;
    const Token *opener = after ? after : token + 1;
    if (token_is(token, "new"))
        return (Span){token, token_find(token, "( { , ;")};
    if (token_is(opener, "(") && token_in(token, "malloc calloc aligned_alloc extent"))
        return span_inside(opener);
    if (token_is(opener, "(") && token_in(token, "vector device_vector host_vector make_unique"))
        return (Span){token, first_argument(opener).end};
    return is_deduced && after && token_is(opener, "{") ? (Span){token, after} : (Span){0};
}

static Tokens *list_sizing_tokens(const Item *variable) {
    const Declaration *declaration = &variable->declaration;
    const Declarator *declarator = &declaration->first;
    Tokens *tokens = tokens_new();
    tokens_add_span(tokens, (Span){declaration->all.begin, declarator->name});
    tokens_add_span(tokens, (Span){declarator->name + 1, declarator->all.end});
    Span value = declarator->initializer;
    if (token_is(value.begin, "(") &&
        span_has(declaration->specifiers, "vector device_vector host_vector deque"))
        tokens_add_span(tokens, first_argument(value.begin));
    for (const Token *token = value.begin; token < value.end; token++) {
        if (token_is(token, "{") && token_in(token - 1, ") ] mutable")) // A lambda's body.
            token = token_skip(token) - 1;
        else if (token->kind == TOKEN_NAME)
            tokens_add_span(tokens, length_at(token, declaration_has(declaration, "auto")));
    }
    return tokens;
}

static void append_flag(const char *flags, const char *name, GString *out) {
    g_auto(GStrv) lines = g_strsplit(flags, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit_set(*line, " (", 3);
        if (words[0] && g_strcmp0(words[1], name) == 0)
            g_string_append(out, *line);
    }
}

static bool is_class(const Item *item) {
    return item->kind == ITEM_TYPE && item->declaration.class_key &&
           !token_is(item->declaration.class_key, "enum");
}

static bool is_mentioned(const Declaration *member, const Mentions *names) {
    Span own = member->class_body ? span_inside(member->class_body) : (Span){0};
    for (const Token *token = own.begin; token < own.end; token++)
        if (token->kind == TOKEN_NAME && mentions_of(names, token->text))
            return true;
    if (token_is(member->all.begin, "using"))
        return mentions_of(names, member->all.begin[1].text);
    Declarator each = member->first;
    while (each.name && !mentions_of(names, each.name->text))
        if (!declaration_next_declarator(NULL, &each))
            return false;
    return each.name;
}

// As for `Config::size`, whose value may rest on other members, and on names outside the class.
static void scan_mentioned_members(const Declaration *type, Mentions *names) {
    mentions_scan(names, (Span){type->class_name + 1, type->class_body});
    for (guint known = 0; known < names->names->len;) {
        known = names->names->len;
        Span rest = span_inside(type->class_body);
        for (Declaration member; declaration_next_member(&rest, &member);)
            if (span_has(member.all, "static enum using typedef") && is_mentioned(&member, names))
                mentions_scan(names, member.all);
    }
}

// Adds the names that it is made of to `names`, unless that is NULL. "" if it means nothing.
static char *meaning_of(const Scope *scope, const char *flags, const char *name, Mentions *names) {
    GString *out = g_string_new(NULL);
    const GPtrArray *items = scope_find(scope, name);
    FOR_EACH (const Item, item, items) {
        if (item->is_prototype || item_is_namespace(item) || (names && !item_is_fixed(item)))
            continue;
        Span span = item->macro ? item->macro->body : item_span(item);
        const Token *class_name = is_class(item) ? item->declaration.class_name : NULL;
        g_autofree char *text =
            class_name ? layout_of(scope, (Span){class_name, class_name + 1}) : NULL;
        g_string_append_printf(out, "%s; ", text ? text : "");
        for (const Token *token = span.begin; !text && token < span.end; token++)
            g_string_append_printf(out, "%s ", token->text);
        if (names && !text)
            mentions_scan(names, span);
        else if (names && item->declaration.class_body)
            scan_mentioned_members(&item->declaration, names);
    }
    if (out->len == 0)
        append_flag(flags, name, out);
    return g_string_free(out, FALSE);
}

// A macro that the variable's own cell went on to change is that cell's alone.
static bool is_private(const Item *variable, const char *name) {
    const GPtrArray *history = g_hash_table_lookup(variable->cell->macro_history, name);
    return history &&
           ((const Item *)history->pdata[history->len - 1])->position > variable->position;
}

json_t *sizes_list(const Scope *scope, const char *flags, const Item *variable) {
    g_autoptr(Tokens) sizing = list_sizing_tokens(variable);
    g_autoptr(Mentions) names = mentions_new();
    mentions_scan(names, tokens_span(sizing));
    json_auto_t *sizes = json_object();
    for (guint i = 0; i < names->names->len; i++) {
        const char *name = names->names->pdata[i];
        if (mentions_of(names, name) == MENTION_MEMBER || is_private(variable, name))
            continue;
        g_autofree char *meaning = meaning_of(scope, flags, name, names);
        if (*meaning)
            json_object_set_new_nocheck(sizes, name, json_string_nocheck(meaning));
    }
    return json_object_size(sizes) ? json_incref(sizes) : NULL;
}

bool sizes_have_changed(const Scope *scope, const char *flags, const json_t *sizes,
                        const char *name) {
    g_autofree char *meaning = meaning_of(scope, flags, name, NULL);
    return *meaning && !g_str_equal(meaning, json_get_string(sizes, name));
}
