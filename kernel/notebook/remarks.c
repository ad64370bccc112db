#include "kernel/notebook/remarks.h"

#include "runtime/base/json.h"

// The assembler names the kernel that it refuses, and no line.
static void place_refused_kernel(const Scope *scope, Error *err) {
    g_auto(GStrv) parts =
        g_regex_split_simple("^Entry function '(?:\\w+[ :]+)*(\\w+)", err->message, G_REGEX_RAW, 0);
    const Item *kernel =
        parts[0] && parts[1] ? scope_find_kind(scope, parts[1], ITEM_FUNCTION, SIDE_DEVICE) : NULL;
    g_autofree char *place = kernel ? item_place(kernel) : NULL;
    if (place)
        error_add_line(err, "  %s", place);
}

// To the device's compiler a host name is merely undefined.
static void explain_host_names(const Scope *scope, Error *err) {
    g_autoptr(GRegex) undefined = g_regex_new("identifier \"(\\w+)\" is undefined", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *message = g_utf8_make_valid(err->message, -1);
    if (!g_regex_match(undefined, message, 0, &match))
        return;
    g_autofree char *name = g_match_info_fetch(match, 1);
    if (scope_find_kind(scope, name, ITEM_VARIABLE, SIDE_HOST))
        error_add_line(err, "%s is a host variable: pass it as an argument, or make it a constant.",
                       name);
    else if (scope_find_kind(scope, name, ITEM_FUNCTION, SIDE_HOST))
        error_add_line(
            err, "%s is a host function: declare it __host__ __device__ to call it here.", name);
}

void remarks_explain_device_error(const Scope *scope, Error *err) {
    place_refused_kernel(scope, err);
    explain_host_names(scope, err);
}

static bool is_about_cell(const Notebook *notebook, const Cell *cell, const char *warning) {
    g_autofree char *label = g_strndup(warning, strcspn(warning, ":"));
    return g_str_equal(label, notebook->label) || json_object_get(cell->headers, label);
}

// Earlier cells have had their warnings, and the two compilers often have the same to say of a
// line.
void remarks_show_warnings(Notebook *notebook, const Compilation *compilation) {
    g_autofree char *all = g_strconcat(json_get_string(compilation->module, "warnings"),
                                       json_get_string(compilation->library, "warnings"), NULL);
    if (!*all)
        return;
    g_auto(GStrv) warnings = g_regex_split_simple("\\n(?! )", all, 0, 0);
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **warning = warnings; *warning; warning++) {
        if (!is_about_cell(notebook, compilation->host->cell, *warning) ||
            !g_hash_table_add(shown, *warning))
            continue;
        g_autofree char *quoted = notebook_quote_sources(notebook, *warning);
        frontend_printf(notebook->frontend, STREAM_STDERR, "%s\n", quoted);
    }
}
