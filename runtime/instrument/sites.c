#include "runtime/instrument/sites.h"

#include "runtime/instrument/own_line.h"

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

static SiteKind kind_of(PtxSpace space, Origin origin) {
    static const SiteKind by_space[] = {[PTX_GENERIC] = SITE_GENERIC,
                                        [PTX_GLOBAL] = SITE_GLOBAL,
                                        [PTX_SHARED] = SITE_BLOCK,
                                        [PTX_LOCAL] = SITE_ALIGNED,
                                        [PTX_CONST] = SITE_ALIGNED};
    PtxSpace home = origin.variable ? origin.variable->space : PTX_GLOBAL;
    if (origin.kind == ORIGIN_DRIVER || home == PTX_PARAM)
        return SITE_TRUSTED;
    return home != PTX_GLOBAL && (space == home || space == PTX_GENERIC) ? SITE_VARIABLE
                                                                         : by_space[space];
}

CheckSite sites_classify(const CheckedAccess *access, const Origins *origins,
                         const GPtrArray *shared) {
    CheckSite site = {.access = *access, .origin = origins_of(origins, access->address->items)};
    site.kind = kind_of(access->space, site.origin);
    if (site.kind == SITE_BLOCK && shared && shared->len == 1) {
        const PtxVariable *only = shared->pdata[0];
        site.kind = SITE_VARIABLE;
        site.origin = (Origin){ORIGIN_VARIABLE, only, 0, only->bytes};
    }
    if (site.kind == SITE_VARIABLE)
        site.access.variable = site.origin.variable;
    else
        site.origin = (Origin){0};
    return site;
}
