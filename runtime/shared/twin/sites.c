#include "runtime/shared/twin/sites.h"

#include "runtime/shared/twin/own_line.h"

Sites sites_new(void) {
    return (Sites){g_array_new(false, false, sizeof(CheckSite)),
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void sites_clear(Sites *sites) {
    g_array_unref(sites->all);
    g_hash_table_unref(sites->lines);
}

void sites_add(Sites *sites, const json_t *places, CheckSite *site) {
    const PtxLocation *location = own_line_find(places, site->access.instruction->location);
    char *name = g_strdup_printf("%d %d %s", site->kind >= SITE_ASSERT,
                                 location ? location->line : 0, location ? location->file : "");
    void *known;
    site->line = g_hash_table_lookup_extended(sites->lines, name, NULL, &known)
                     ? GPOINTER_TO_UINT(known)
                     : g_hash_table_size(sites->lines);
    g_hash_table_insert(sites->lines, name, GUINT_TO_POINTER(site->line));
    site->number = sites->all->len;
    g_array_append_val(sites->all, *site);
}
