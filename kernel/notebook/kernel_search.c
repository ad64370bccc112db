// From the name that a user writes to one of the notebook's kernels.
#include "kernel/notebook/kernel_family.h"
#include "kernel/notebook/recipe.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

enum { NAMED_CANDIDATES = 20 };

static bool is_called(const char *name, const char *wanted) {
    g_autofree char *tail = g_strconcat("::", wanted, NULL);
    return g_str_equal(name, wanted) || g_str_has_suffix(name, tail);
}

static void name_candidates(const GPtrArray *names, Error *err) {
    for (guint i = 0; i < MIN(names->len, NAMED_CANDIDATES); i++)
        error_add_line(err, "  %s", (const char *)names->pdata[i]);
    if (names->len > NAMED_CANDIDATES)
        error_add_line(err, "  and %u more", names->len - NAMED_CANDIDATES);
}

// A name in full beats one that leaves namespaces out. Where the notebook and the last program both
// have it, the newer is meant.
static const Family *find_family(const GArray *families, const char *wanted, Error *err) {
    g_autoptr(GPtrArray) all = g_ptr_array_new(), close = g_ptr_array_new();
    const Family *exact = NULL, *near = NULL;
    for (guint i = 0; i < families->len; i++) {
        const Family *family = &g_array_index(families, Family, i);
        g_ptr_array_add(all, (char *)family->name);
        if (!is_called(family->name, wanted))
            continue;
        near = family;
        g_ptr_array_add(close, (char *)family->name);
        if (g_str_equal(family->name, wanted) &&
            (!exact ||
             json_get_int(family->record, "serial") > json_get_int(exact->record, "serial")))
            exact = family;
    }
    if (exact || close->len == 1)
        return exact ? exact : near;
    if (near)
        error_set(err, ERROR_USAGE, "%s could mean any of these:", wanted);
    else
        error_set(err, ERROR_USAGE, "there is no kernel %s; %s", wanted,
                  all->len ? "there are these:" : "none is defined yet");
    name_candidates(near ? close : all, err);
    return NULL;
}

// What follows the name, in a form that does not depend on spaces or on where `const` stands.
static char *arguments_of(const char *name) {
    g_autoptr(GString) text = g_string_new(name + strcspn(name, "<("));
    g_string_replace(text, "const", "", 0);
    g_string_replace(text, " ", "", 0);
    return g_strdup(text->str);
}

static bool fits(const json_t *row, const char *wanted) {
    g_autofree char *given = arguments_of(wanted);
    g_autofree char *own = arguments_of(json_get_string(row, "signature"));
    return g_str_has_prefix(own, given);
}

static json_t *choose(const json_t *rows, const char *wanted, Error *err) {
    g_autoptr(GPtrArray) all = g_ptr_array_new(), fitting = g_ptr_array_new();
    json_t *row, *chosen = NULL;
    size_t i;
    json_array_foreach (rows, i, row) {
        g_ptr_array_add(all, (char *)json_get_string(row, "signature"));
        if (fits(row, wanted)) {
            chosen = row;
            g_ptr_array_add(fitting, all->pdata[i]);
        }
    }
    if (fitting->len == 1)
        return json_incref(chosen);
    if (all->len == 0)
        error_set(err, ERROR_USAGE,
                  "%s is a template with no instance in use: give its arguments, as in %s<...>",
                  wanted, wanted);
    else
        error_set(err, ERROR_USAGE, "%s %s of these:", wanted,
                  chosen ? "could mean any" : "is none");
    name_candidates(chosen ? fitting : all, err);
    return NULL;
}

// The compiler reads the arguments, so they may be spelled in any way, and need not be in use.
static json_t *find_instance(const Family *family, const char *arguments, Error *err) {
    g_autofree char *spelling = g_strconcat(family->name, arguments, NULL);
    json_auto_t *module = family_compile_instance(family, spelling, err);
    if (!module)
        return NULL;
    const char *symbol = json_get_string(json_object_get(module, "lowered"), spelling);
    size_t i;
    json_t *kernel;
    json_array_foreach (json_object_get(module, "kernels"), i, kernel) {
        if (*symbol && !g_str_equal(symbol, json_get_string(kernel, "symbol")))
            continue;
        g_autofree char *own = text_kernel_name(json_get_string(kernel, "symbol"));
        family_add_row(family, json_object_get(json_object_get(family->record, "instances"), own),
                       module, kernel);
    }
    return choose(family->rows, json_array_size(family->rows) == 1 ? family->name : spelling, err);
}

json_t *kernels_find(const Request *request, const char *wanted, Error *err) {
    json_auto_t *rows = json_array();
    g_autoptr(GArray) families = family_list(request, rows);
    g_autofree char *name = family_name_of(wanted);
    const Family *family = find_family(families, name, err);
    if (!family || !family_compile(family, err))
        return NULL;
    json_t *row = choose(rows, wanted, err);
    if (row || family->in_program || !strchr(wanted, '<') || !g_str_has_suffix(wanted, ">"))
        return row;
    error_clear(err);
    json_array_clear(rows);
    return find_instance(family, strchr(wanted, '<'), err);
}

// The edit may have changed the parameters, and with them the symbol.
json_t *kernels_previous(const Request *request, const json_t *kernel, Error *err) {
    const json_t *recipe = json_object_get(kernel, "previous"), *other;
    json_auto_t *module = recipe ? recipe_build(request, recipe, err) : NULL;
    if (recipe && !module)
        return NULL;
    const char *symbol = json_get_string(kernel, "symbol"), *found = NULL;
    g_autofree char *name = text_kernel_name(symbol);
    size_t i;
    json_array_foreach (json_object_get(module, "kernels"), i, other) {
        const char *candidate = json_get_string(other, "symbol");
        g_autofree char *other_name = text_kernel_name(candidate);
        if (g_str_equal(candidate, symbol) || (!found && g_str_equal(other_name, name)))
            found = candidate;
    }
    if (found)
        return json_pack("{s:s, s:O}", "symbol", found, "module", module);
    error_set(err, ERROR_USAGE, "%s has no previous edit to compare with",
              json_get_string(kernel, "name"));
    return NULL;
}
