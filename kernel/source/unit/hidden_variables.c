#include "kernel/source/unit/hidden_variables.h"

#include <string.h>

#include "kernel/source/cell/layout.h"
#include "kernel/source/cell/lexer.h"
#include "runtime/shared/json.h"
#include "runtime/shared/ptx/symbols.h"
#include "runtime/shared/text.h"

// The compilers' own data, and the toolkit's tables and empty objects, never change.
#define NOT_THE_USERS                                                                              \
    "^([$]|_[_A-Z]|(i?cuda|thrust|cub|cute|cooperative_groups|nv|nvcuda|std)::|precalc_xorwow|"    \
    "mrg32k3a)"                                                                                    \
    "|^[\\w -]+ for "
// What differs from one unit to the next.
#define UNIT_MARKS "_INTERNAL_\\w+::|_GLOBAL__N_\\w+::|\\(anonymous namespace\\)::|icuda_v\\d+::"

// A library's headers define hundreds of variables, so the patterns are compiled once.
static GRegex *compiled(GRegex **kept, const char *pattern) {
    return *kept ? *kept : (*kept = g_regex_new(pattern, G_REGEX_RAW, 0, NULL));
}

static bool is_the_users(const char *name) {
    static GRegex *others;
    return !g_regex_match(compiled(&others, NOT_THE_USERS), name, 0, NULL);
}

static char *name_of(const char *symbol) {
    static GRegex *marks;
    const char *mangled = strstr(symbol, "_Z");
    g_autofree char *bare = g_strdup(mangled ? mangled : symbol);
    if (mangled)
        bare[strcspn(bare, "$")] = '\0';
    g_autofree char *demangled = text_demangle(bare);
    g_auto(GStrv) parts = g_regex_split(compiled(&marks, UNIT_MARKS), demangled, 0);
    // A function may have several statics of one name, which their symbols' endings tell apart.
    const char *ending = strstr(demangled, ")") ? strrchr(bare, '_') : NULL;
    bool is_namesake =
        ending && g_ascii_isdigit(ending[1]) && !ending[2] && !g_str_has_suffix(demangled, ending);
    g_autofree char *name = g_strjoinv("", parts);
    return g_strconcat(name, is_namesake ? ending : "", NULL);
}

bool hidden_variables_is_template(const Item *item) {
    if (item->kind != ITEM_VERBATIM || !item_is_template(item))
        return false;
    Span head = {item_span(item).begin, item->declaration.first.name};
    return head.end && span_has(head, "__device__ __constant__ __managed__") &&
           !declaration_has(&item->declaration, "constexpr");
}

// The `static` that declares `name` in `item`, or NULL.
static const Token *find_static(const Item *item, const Token *name) {
    Span all = item_span(item);
    for (const Token *token = all.begin + 1; token < all.end; token++)
        if (token_is(token, "static") &&
            span_has((Span){token, token_find(token, ";")}, name->text))
            return token;
    return NULL;
}

// As in `T const x` and `T *const x`, but not in `const T *x`.
static bool is_read_only(const Token *start, const char *name) {
    bool is_const = false;
    for (const Token *token = start; token->kind != TOKEN_END && !token_is(token, name); token++) {
        if (token_is(token, "constexpr"))
            return true;
        is_const = token_is(token, "const") || (is_const && !token_is(token, "*"));
    }
    return is_const;
}

// The variable's own name in `spelled`, such as `n` in "next(int)::n" or `total` in "total<int>".
static const Token *find_own_name(Span spelled) {
    const Token *own = NULL;
    for (const Token *token = spelled.begin; token < spelled.end;) {
        own = token->kind == TOKEN_NAME ? token : own;
        const Token *after = token_is(token, "<") ? token_skip_angles(token) : NULL;
        token = after ? after : token_skip(token);
    }
    return own;
}

typedef struct {
    GString *version;
    bool is_notebooks, can_change;
} Origin;

// A value lasts until its definition is run again, or its type changes.
static void note_declaration(const Reach *reach, const Item *item, const Token *start,
                             const Token *name, Origin *origin) {
    g_autofree char *layout = layout_of(reach->scope, (Span){start, token_find(start, "= ; {")});
    g_string_append_printf(origin->version, " %u %s", item->cell->serial, layout);
    origin->is_notebooks = true;
    origin->can_change |= !is_read_only(start, name->text);
}

static void find_origin(const Reach *reach, Span spelled, Origin *origin) {
    const Token *name = find_own_name(spelled), *start;
    FOR_EACH (const Part, part, name ? reach->parts : NULL) {
        const Item *item = part->item;
        const Token *declared = item->declaration.first.name;
        bool is_named = (*item_name(item) && span_has(spelled, item_name(item))) ||
                        (declared && span_has(spelled, declared->text));
        if (!is_named)
            continue;
        if (item->kind == ITEM_FUNCTION || item->kind == ITEM_TYPE) {
            if ((start = find_static(item, name)))
                note_declaration(reach, item, start, name, origin);
        } else if (declared && token_is(declared, name->text)) {
            origin->is_notebooks = true;
            if (hidden_variables_is_template(item))
                note_declaration(reach, item, item_span(item).begin, name, origin);
        }
    }
}

// 0 for a constant of the notebook's, whose newest value is the one in the code. Nothing tells
// whether a header's variable is one, so that starts afresh when its initial value is edited.
static unsigned version_of(const Reach *reach, const char *name, const PtxDefinedVariable *found) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens = lex_source(strings, "", name);
    Span spelled = tokens_span(tokens);
    g_autofree char *arguments = layout_of(reach->scope, spelled);
    g_autoptr(GString) version = g_string_new(arguments);
    Origin origin = {.version = version};
    if (!reach->is_as_written)
        find_origin(reach, spelled, &origin);
    if (origin.is_notebooks && !origin.can_change)
        return 0;
    if (!origin.is_notebooks)
        g_string_append_printf(version, " %u", found->initialiser_hash);
    return MAX(g_string_hash(version), 1);
}

static bool is_listed(const GArray *variables, const char *symbol, const char *name) {
    ARRAY_EACH (const ModuleVariable, variable, variables)
        if (g_str_equal(variable->symbol, symbol) || g_str_equal(variable->name, name))
            return true;
    return false;
}

void hidden_variables_add(const Reach *reach, const json_t *result, GArray *variables) {
    g_autofree char *ptx = NULL;
    if (!g_file_get_contents(json_get_string(result, "ptx"), &ptx, NULL, NULL))
        return; // The worker cannot read it either, and says so.
    g_autoptr(GArray) defined = ptx_list_variables(ptx);
    for (guint i = 0; i < defined->len; i++) {
        const PtxDefinedVariable *found = &g_array_index(defined, PtxDefinedVariable, i);
        if (found->symbol[0] == '$')
            continue;
        g_autofree char *name = name_of(found->symbol);
        if (!is_the_users(name) || is_listed(variables, found->symbol, name))
            continue;
        unsigned version = version_of(reach, name, found);
        Space space = found->is_constant  ? SPACE_CONSTANT
                      : found->is_managed ? SPACE_MANAGED
                                          : SPACE_GLOBAL;
        ModuleVariable variable = {g_intern_string(name), g_intern_string(found->symbol), space,
                                   reach->cell->is_program, version};
        if (version)
            g_array_append_val(variables, variable);
    }
}
