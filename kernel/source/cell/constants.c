#include "kernel/source/cell/constants.h"

#include "kernel/source/cell/uses.h"

enum { NESTING_LIMIT = 64 };

bool constants_is_const(const Declaration *declaration) {
    bool found = declaration_has(declaration, "const");
    const Declarator *declarator = &declaration->first;
    for (const Token *token = declarator->all.begin; token < declarator->name; token++)
        found = token_is(token, "const") || (found && !token_in(token, "* & &&"));
    return found;
}

// M_PI, cudaMemcpyDefault, size_t, dim3: what a header offers that is no function or variable.
static bool looks_constant(const char *name) {
    return g_regex_match_simple("^([A-Z_][A-Z0-9_]*|\\w+_t|uint|dim3|std|numeric_limits|"
                                "(make_)?(u?(char|short|int|long)|float|double)[1-4])$",
                                name, 0, 0);
}

static bool is_constant_name(const Scope *scope, const char *name) {
    const GPtrArray *items = scope_find(scope, name);
    FOR_EACH (const Item, item, items)
        if (item->kind == ITEM_VARIABLE || item->kind == ITEM_DEVICE_VARIABLE ||
            (item->kind == ITEM_FUNCTION && !declaration_has(&item->declaration, "constexpr")) ||
            (item->kind == ITEM_VERBATIM &&
             !declaration_has(&item->declaration, "const constexpr")))
            return false;
    return (items && items->len > 0) || looks_constant(name);
}

static bool declares_constant(const Token *class_body, const char *name) {
    Span rest = span_inside(class_body);
    for (Declaration member; declaration_next_member(&rest, &member);) {
        if (member.class_body && token_is(member.class_key, "enum") && span_has(member.all, name))
            return true;
        bool is_fixed = declaration_has(&member, "constexpr") ||
                        (declaration_has(&member, "const") && !member.first.parameters &&
                         member.first.initializer.end > member.first.initializer.begin);
        if (is_fixed && declaration_has(&member, "static") && span_has(member.all, name))
            return true;
    }
    return false;
}

// `Config::size` or `Colour::red`, where `mentions` has the type's name too.
static bool is_constant_member(const Scope *scope, const Mentions *mentions, const char *name) {
    if (mentions_of(mentions, name) != MENTION_QUALIFIED)
        return false;
    FOR_EACH (const char, other, mentions->names) {
        const GPtrArray *items = scope_find(scope, other);
        FOR_EACH (const Item, item, items) {
            const Declaration *type = &item->declaration;
            if (item->kind == ITEM_TYPE && type->class_body &&
                (token_is(type->class_key, "enum") ? span_has(item_span(item), name)
                                                   : declares_constant(type->class_body, name)))
                return true;
        }
    }
    return false;
}

// `initializer` is part of `item`.
static bool is_constant_value(const Scope *scope, const Item *item, Span initializer) {
    if (span_has(initializer, "new static thread_local mutable"))
        return false;
    g_autoptr(Uses) uses = uses_find(scope, item, initializer, SIDE_HOST);
    FOR_EACH (const char, name, uses->mentions->names) {
        bool is_library_call = mentions_of(uses->mentions, name) & MENTION_MEMBER &&
                               !mentions_of(uses->mentions, "numeric_limits") &&
                               mentions_of(uses->mentions, "std") && !looks_constant(name);
        if (is_library_call || (uses_refer_to(uses, name) && !is_constant_name(scope, name) &&
                                !is_constant_member(scope, uses->mentions, name)))
            return false;
    }
    return true;
}

// Types

// A library's type that owns something, or that changes though it is const.
static bool is_resource(const char *name) {
    return word_in(name,
                   "thrust shared_ptr unique_ptr atomic mutex thread future ofstream ifstream "
                   "fstream random_device function any");
}

static bool is_plain_method(const Item *class, const Declaration *method) {
    const Token *name = method->first.name;
    bool is_special = token_is(name, item_name(class)) || token_is(name - 1, "~");
    return !is_special || declaration_has(method, "constexpr") || token_is(method->body.begin, "=");
}

// Adds the names in its members' types to `names`.
static bool has_plain_members(const Scope *scope, const Item *class, const Token *body,
                              Mentions *names, int depth) {
    Span rest = span_inside(body);
    for (Declaration member; declaration_next_member(&rest, &member);) {
        if (member.first.parameters && !is_plain_method(class, &member))
            return false;
        if (member.first.parameters || !member.has_type ||
            declaration_has(&member, "static friend"))
            continue;
        Span values = {member.first.initializer.begin, member.all.end};
        if (declaration_has(&member, "mutable") ||
            (span_has(values, "= {") && span_has(values, "( ++ -- new") &&
             !is_constant_value(scope, class, values)))
            return false;
        if (!member.class_body && !span_has(member.first.all, "* &"))
            mentions_scan(names, member.specifiers);
        if (member.class_body && !token_is(member.class_key, "enum") && depth < NESTING_LIMIT &&
            !has_plain_members(scope, class, member.class_body, names, depth + 1))
            return false;
    }
    return true;
}

static bool is_plain_type(const Scope *scope, const Item *type, Mentions *names) {
    const Declaration *declaration = &type->declaration;
    const Token *body = declaration->class_body;
    if (body && token_is(declaration->class_key, "enum"))
        return true;
    mentions_scan(names, (Span){item_span(type).begin, body ? body : item_span(type).end});
    return !body || has_plain_members(scope, type, body, names, 0);
}

bool constants_is_repeatable(const Scope *scope, const Item *variable) {
    const Declaration *declaration = &variable->declaration;
    Span initializer = declaration->first.initializer;
    if (initializer.begin == initializer.end || !is_constant_value(scope, variable, initializer))
        return false;
    Span typed = span_has(declaration->first.all, "*") ? initializer : item_span(variable);
    g_autoptr(Uses) uses = uses_find(scope, variable, typed, SIDE_HOST);
    for (guint i = 0; i < uses->mentions->names->len; i++) {
        const char *name = uses->mentions->names->pdata[i];
        const GPtrArray *items = scope_find(scope, name);
        if (!(items && items->len) && is_resource(name))
            return false;
        FOR_EACH (const Item, item, items)
            if (item->kind == ITEM_TYPE && !is_plain_type(scope, item, uses->mentions))
                return false;
    }
    return true;
}

bool constants_is_mutable(const Scope *scope, const Item *variable) {
    g_autoptr(Mentions) names = mentions_new();
    if (!span_has(variable->declaration.first.all, "* &"))
        mentions_scan(names, item_span(variable));
    for (guint i = 0; i < names->names->len; i++) {
        const GPtrArray *items = scope_find(scope, names->names->pdata[i]);
        FOR_EACH (const Item, item, items)
            if (item->kind == ITEM_TYPE && !is_plain_type(scope, item, names) &&
                span_has(item_span(item), "mutable"))
                return true;
    }
    return false;
}
