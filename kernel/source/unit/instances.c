#include "kernel/source/unit/instances.h"

#include <string.h>

#include "runtime/shared/text.h"

// NULL unless `name` is a kernel template's.
static const Item *find_template(const Scope *scope, const char *name, bool *is_overloaded) {
    const Item *found = NULL;
    const GPtrArray *namesakes = scope_find(scope, name);
    FOR_EACH (const Item, item, namesakes)
        if (item->is_kernel && item_is_template(item))
            found = item;
    *is_overloaded = found && namesakes->len > 1;
    return found;
}

static int count_arguments(Span arguments) {
    int count = arguments.begin < arguments.end;
    for (const Token *at = arguments.begin; at < arguments.end; at = token_skip_with_angles(at))
        count += token_is(at, ",");
    return count;
}

// A default may be overruled by deduction, and a pack may grow by it.
static bool leaves_none_to_deduce(const Item *kernel, Span arguments) {
    const Declaration *whole = &kernel->declaration;
    Span rest = {whole->templates.begin + 2, whole->templates.end - 1};
    int given = count_arguments(arguments);
    if (span_has(rest, "...") || !whole->first.parameters)
        return false;
    for (Declaration parameter; declaration_next_parameter(&rest, &parameter);) {
        const Token *equals = token_find(parameter.all.begin, "=");
        if (given-- <= 0 && (equals >= parameter.all.end ||
                             span_has(span_inside(whole->first.parameters), equals[-1].text)))
            return false;
    }
    return true;
}

static bool is_known_outside(const Reach *host, const Part *user, const Token *name) {
    if (!token_is_identifier(name))
        return true;
    if (mentions_of(user->uses->mentions, name->text) & MENTION_BOUND ||
        span_has(user->item->declaration.templates, name->text))
        return false;
    const GPtrArray *namesakes = scope_find(host->scope, name->text);
    FOR_EACH (const Item, item, namesakes)
        if (!item_is_fixed(item) || *item->enclosure.path)
            return false;
    return (namesakes && namesakes->len > 0) || g_str_has_suffix(name->text, "_t") ||
           g_regex_match_simple(
               "^(__)?(half|nv_bfloat16)2?$|^u?(char|short|int|float|double)[1-4]$", name->text,
               G_REGEX_RAW, 0);
}

// The type that deduction gives a variable, if it is a number or a pointer to numbers; else NULL.
static char *spell_plain_type(const Scope *scope, const char *name) {
    const Item *variable = scope_find_kind(scope, name, ITEM_VARIABLE, SIDE_HOST);
    const Declaration *declaration = variable ? &variable->declaration : NULL;
    if (!variable || !declaration->first.name ||
        declaration->first.all.end != declaration->first.name + 1)
        return NULL;
    Span type = {declaration->all.begin, declaration->first.name};
    for (const Token *token = type.begin; token < type.end; token++)
        if (!token_in(token, "* bool char short int long unsigned signed float double size_t"))
            return *item_type(variable) && !strpbrk(item_type(variable), "<{[(&:") &&
                           !strstr(item_type(variable), "const")
                       ? g_strdup(item_type(variable))
                       : NULL;
    return span_text(type);
}

// A %array line's kernel takes each variable that its value names, as a parameter of its own type.
static char *spell_fill(const Reach *host, const Item *kernel) {
    g_autoptr(GString) spelling = g_string_new(item_name(kernel));
    Span rest = span_inside(kernel->declaration.first.parameters);
    for (Declaration parameter; declaration_next_parameter(&rest, &parameter);) {
        if (!g_str_has_prefix(parameter.all.begin->text, "icuda_T"))
            continue;
        g_autofree char *type = spell_plain_type(host->scope, parameter.all.begin[1].text);
        if (!type)
            return NULL;
        g_string_append_printf(spelling, "%s%s", strchr(spelling->str, '<') ? ", " : "<", type);
    }
    return g_strconcat(kernel->enclosure.path, spelling->str, ">", NULL);
}

// NULL if the text does not say which instance `name` stands for.
static char *spell_instance(const Reach *host, const Part *user, const Item *kernel,
                            const Token *name) {
    if (g_str_has_prefix(name->text, TEXT_INITIALISER_PREFIX))
        return spell_fill(host, kernel);
    const Token *end = token_is(name + 1, "<") && !token_is_triple(name + 1, "<")
                           ? token_skip_angles(name + 1)
                           : NULL;
    if (!end)
        return NULL;
    Macros macros = scope_macros(host->scope, host->strings);
    g_autoptr(Tokens) expanded = tokens_new();
    macros_expand_all(&macros, (Span){name + 2, end - 1}, expanded);
    Span arguments = tokens_span(expanded);
    for (const Token *token = arguments.begin; token < arguments.end; token++)
        if (!is_known_outside(host, user, token))
            return NULL;
    g_autofree char *full_name = item_full_name(kernel), *text = span_text(arguments);
    return leaves_none_to_deduce(kernel, arguments) ? g_strdup_printf("%s<%s>", full_name, text)
                                                    : NULL;
}

static bool read_part(const Reach *host, const Part *user, GPtrArray *spellings) {
    bool is_overloaded = false;
    FOR_EACH (const Item, macro, user->uses->macros) {
        Span body = macro->macro ? macro->macro->body : (Span){0};
        for (const Token *token = body.begin; token < body.end; token++)
            if (token_is(token, "##") || find_template(host->scope, token->text, &is_overloaded))
                return false;
    }
    Span view = tokens_span(user->view);
    for (const Token *token = view.begin; token < view.end; token++) {
        const Item *kernel = token->kind == TOKEN_NAME
                                 ? find_template(host->scope, token->text, &is_overloaded)
                                 : NULL;
        if (!kernel || (kernel == user->item && !is_overloaded))
            continue;
        g_autofree char *spelling =
            is_overloaded ? NULL : spell_instance(host, user, kernel, token);
        if (!spelling)
            return false;
        if (!g_ptr_array_find_with_equal_func(spellings, spelling, g_str_equal, NULL))
            g_ptr_array_add(spellings, g_steal_pointer(&spelling));
    }
    return true;
}

GPtrArray *instances_read(const Reach *host) {
    g_autoptr(GPtrArray) spellings = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const Part, part, host->parts)
        if (!read_part(host, part, spellings))
            return NULL;
    return g_steal_pointer(&spellings);
}
