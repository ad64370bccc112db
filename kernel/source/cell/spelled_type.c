#include "kernel/source/cell/spelled_type.h"

#include <string.h>

#include "kernel/source/cell/mentions.h"

Span spelled_type_alias_target(const Scope *scope, const char *name) {
    const Item *macro = scope_find_kind(scope, name, ITEM_MACRO, SIDE_BOTH);
    if (macro && !macro->macro->is_function_like)
        return macro->macro->body;
    const Item *type = scope_find_kind(scope, name, ITEM_TYPE, SIDE_BOTH);
    if (!type || type->declaration.class_body)
        return (Span){0};
    Span all = item_span(type);
    if (token_is(all.begin, "using") && token_is(all.begin + 2, "="))
        return (Span){all.begin + 3, all.end - 1};
    if (token_is(all.begin, "typedef") && type->names->len == 1 && token_is(all.end - 2, name))
        return (Span){all.begin + 1, all.end - 2};
    return (Span){0};
}

Mentions *spelled_type_names(const Scope *scope, Span type) {
    Mentions *names = mentions_new();
    mentions_scan(names, type);
    for (guint i = 0; i < names->names->len; i++)
        mentions_scan(names, spelled_type_alias_target(scope, names->names->pdata[i]));
    return names;
}

bool spelled_type_is_complex(const Scope *scope, Span type) {
    g_autoptr(Mentions) behind = spelled_type_names(scope, type);
    FOR_EACH (const char, name, behind->names)
        if (strstr(name, "Complex"))
            return true;
    return false;
}

bool spelled_type_declares_complex(const Scope *scope, const char *name) {
    const Item *item = scope_find_kind(scope, name, ITEM_VARIABLE, SIDE_HOST);
    return item && spelled_type_is_complex(
                       scope, (Span){item_span(item).begin, item->declaration.first.name});
}

static bool names_class(const Scope *scope, const char *name) {
    const GPtrArray *items = scope_find(scope, name);
    FOR_EACH (const Item, item, items)
        if (item->declaration.class_body && !token_is(item->declaration.class_key, "enum"))
            return true;
    bool is_notebooks = items && items->len > 0;
    return !is_notebooks &&
           g_regex_match_simple("^([a-z]+[1-4](_\\d+a)?|__half2|(__)?nv_bfloat162)$|[Cc]omplex",
                                name, G_REGEX_RAW, 0);
}

bool spelled_type_has_members(const Scope *scope, Span type) {
    g_autoptr(Mentions) behind = spelled_type_names(scope, type);
    FOR_EACH (const char, name, behind->names)
        if (names_class(scope, name))
            return true;
    return false;
}

uint64_t spelled_type_bytes(const char *type) {
    static const struct {
        const char *pattern;
        uint64_t bytes;
    } scalars[] = {
        {"bool|char|u?int8_t|uchar", 1},
        {"short|half|bfloat16|u?int16_t|ushort", 2},
        {"double|long|u?int64_t|size_t|ulong", 8},
        {"float|int|unsigned|u?int32_t|uint", 4},
    };
    static GRegex *compiled[G_N_ELEMENTS(scalars)];
    for (size_t i = 0; i < G_N_ELEMENTS(scalars) && !strchr(type, '<'); i++) {
        if (!compiled[i]) {
            g_autofree char *pattern =
                g_strdup_printf("(?:\\b|_)(?:%s)([1-4]?)\\b", scalars[i].pattern);
            compiled[i] = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        }
        g_auto(GStrv) parts = g_regex_split(compiled[i], type, 0);
        if (parts[0] && parts[1])
            return scalars[i].bytes * (*parts[1] ? (uint64_t)(*parts[1] - '0') : 1);
    }
    return 0;
}

bool spelled_type_has_device_virtuals(const Scope *scope, Span type) {
    g_autoptr(Mentions) names = mentions_new();
    mentions_scan(names, type);
    for (guint i = 0; i < names->names->len; i++) {
        const Item *item = scope_find_kind(scope, names->names->pdata[i], ITEM_TYPE, SIDE_BOTH);
        const Token *body = item ? item->declaration.class_body : NULL;
        if (!body)
            continue;
        const Token *bases = token_find(item->declaration.class_key, ": {");
        if (!span_has((Span){bases, body}, "*"))
            mentions_scan(names, (Span){bases, body});
        Declaration member;
        for (Span rest = span_inside(body); declaration_next_member(&rest, &member);) {
            if (declaration_has(&member, "virtual") && declaration_has(&member, "__device__") &&
                !span_has(member.first.qualified, "~"))
                return true;
            if (!member.first.parameters && !span_has(member.all, "* & < static typedef friend"))
                mentions_scan(names, member.specifiers);
        }
    }
    return false;
}
