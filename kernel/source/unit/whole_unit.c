#include "kernel/source/unit/whole_unit.h"

#include <string.h>

#include "kernel/source/unit/device_unit.h"
#include "kernel/source/unit/hidden_variables.h"
#include "kernel/source/unit/sized_arrays.h"
#include "runtime/shared/json.h"

static bool borrows_from_notebook(const Reach *reach) {
    FOR_EACH (const Part, part, reach->parts) {
        if (part->item->cell != reach->cell)
            return true;
        FOR_EACH (const Item, macro, part->uses->macros)
            if (macro->cell != reach->cell)
                return true;
    }
    return false;
}

Reach *whole_unit_reach(const Cell *cell, const Scope *scope) {
    Reach *reach = reach_new(cell, scope, SIDE_BOTH);
    FOR_EACH (Item, item, cell->items)
        reach_add(reach, item);
    reach_order(reach);
    sized_arrays_rewrite(reach);
    reach->is_as_written = cell->written && !borrows_from_notebook(reach);
    return reach;
}

// nvcc names no symbols, but a variable's ends with its own namespace and its name, unless it has
// C linkage.
static char *find_symbol(const char *ptx, const Part *variable) {
    const char *name = item_name(variable->item);
    g_autofree char *space = g_strdup_printf("icuda_v%d", variable->number);
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *pattern = g_strdup_printf(" (\\w*_ZN\\w*%zu%sL?%zu%s(B\\w+)?E)[ ;\\[]",
                                               strlen(space), space, strlen(name), escaped);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, ptx, 0, &match) ? g_match_info_fetch(match, 1) : g_strdup(name);
}

GArray *whole_unit_variables(const Reach *reach, const json_t *result) {
    g_autofree char *ptx = NULL;
    GArray *variables = g_array_new(false, false, sizeof(ModuleVariable));
    FOR_EACH (const Part, part, reach->parts) {
        if (part->item->kind != ITEM_DEVICE_VARIABLE || reach->is_as_written)
            continue;
        if (!ptx && !g_file_get_contents(json_get_string(result, "ptx"), &ptx, NULL, NULL))
            break; // The worker cannot read it either, and says so.
        g_autofree char *symbol = find_symbol(ptx, part);
        device_unit_add_variable(reach, part, symbol, variables);
    }
    hidden_variables_add(reach, result, variables);
    return variables;
}
