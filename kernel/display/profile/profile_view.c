#include "kernel/display/profile/profile_view.h"

#include "kernel/display/bundle.h"
#include "kernel/display/profile/roofline.h"
#include "kernel/display/profile/source_view.h"
#include "kernel/display/profile/warp_picture.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

enum { SHOWN_KERNELS = 8 };

// Figures

static void add_count(json_t *row, const char *key, double count) {
    json_object_set_new(
        row, key, json_integer((json_int_t)MIN(count + (double)json_get_int(row, key), 0x1p62)));
}

// Two parameters may lead to one array, which has one row. `rows` has them by what they are about.
static void add_row(json_t *rows, const KernelProfile *kernel, const ProfileAccess *access) {
    static const char *const spaces[] = {
        [MEMORY_GLOBAL] = "global", [MEMORY_SHARED] = "shared", [MEMORY_LOCAL] = "local"};
    json_auto_t *fresh = json_pack(
        "{s:o, s:o, s:o, s:s, s:s, s:b}", "kernel", json_text(kernel->name), "line",
        json_text(access->place), "array", json_text(measures_array(access)), "space",
        spaces[access->space], "access", measures_deed(access), "estimated", kernel->is_estimated);
    g_autofree char *key = json_dumps(fresh, 0);
    if (!json_object_get(rows, key))
        json_object_set(rows, key, fresh);
    json_t *row = json_object_get(rows, key);
    add_count(row, "requests", access->requests);
    add_count(row, "lanes", access->lanes);
    add_count(row, "bytes", access->bytes);
    if (access->space != MEMORY_LOCAL) {
        bool is_shared = access->space == MEMORY_SHARED;
        add_count(row, is_shared ? "wavefronts" : "sectors", access->cost);
        add_count(row, is_shared ? "ideal_wavefronts" : "ideal_sectors", access->ideal);
    }
    if (access->deed == DEED_UPDATES)
        add_count(row, "collisions", access->collisions);
}

static void set_figures(json_t *bundle, const Profile *profile, const GArray *advice) {
    json_auto_t *by_subject = json_object();
    LIST_EACH (KernelProfile, kernel, profile->kernels)
        LIST_EACH (ProfileAccess, access, kernel->accesses)
            add_row(by_subject, kernel, access);
    json_t *rows = json_array(), *findings = json_array(), *row;
    const char *key;
    json_object_foreach (by_subject, key, row)
        json_array_append(rows, row);
    ARRAY_EACH (const Advice, each, advice)
        json_array_append_new(findings, json_pack("{s:s, s:o, s:o?, s:o}", "kind", each->kind,
                                                  "kernel", json_text(each->kernel->name), "line",
                                                  each->place ? json_text(each->place) : NULL,
                                                  "text", json_text(each->text)));
    bundle_set_figures(bundle, "profile", rows);
    bundle_set_figures(bundle, "advice", findings);
}

// The display

// The costliest, in order of first launch.
static GPtrArray *choose_kernels(const Profile *profile, const GArray *advice) {
    g_autofree double *costs = g_new(double, profile->kernels.count + 1);
    for (size_t i = 0; i < profile->kernels.count; i++)
        costs[i] = measures_totals(&profile->kernels.at[i]).cost;
    ARRAY_EACH (const Advice, each, advice)
        costs[each->kernel - profile->kernels.at] = G_MAXDOUBLE;
    GPtrArray *chosen = g_ptr_array_new();
    for (size_t i = 0; i < profile->kernels.count; i++) {
        size_t ahead = 0;
        for (size_t other = 0; other < profile->kernels.count; other++)
            ahead += costs[other] > costs[i] || (costs[other] == costs[i] && other < i);
        if (ahead < SHOWN_KERNELS)
            g_ptr_array_add(chosen, (void *)&profile->kernels.at[i]);
    }
    return chosen;
}

// Takes `text`.
static void add_sentence(json_t *bundle, const char *lead, char *text) {
    g_autofree char *own = text;
    if (text)
        bundle_append(bundle,
                      bundle_new(g_strconcat(lead, text, NULL),
                                 g_markup_printf_escaped("<div " HTML_NO_MATH "><b>%s</b>%s</div>",
                                                         lead, own)));
}

static void add_advice(json_t *bundle, const Profile *profile, const GArray *advice) {
    for (guint i = 0; i < advice->len; i++) {
        const Advice *each = &g_array_index(advice, Advice, i);
        g_autofree char *lead =
            g_strdup_printf("(%u) %s%s%s: ", i + 1, each->kernel->name, each->place ? ", " : "",
                            each->place ? each->place : "");
        g_autofree char *valid = g_utf8_make_valid(lead, -1);
        add_sentence(bundle, valid, g_utf8_make_valid(each->text, -1));
    }
    if (!advice->len)
        add_sentence(bundle, "Findings: ",
                     g_strdup(profile->kernels.count
                                  ? "nothing found."
                                  : "none, as no kernel with source at hand was launched."));
}

// That of the first advice on memory, or else the one that wastes most.
static const ProfileAccess *worst_access(const Profile *profile, const GArray *advice) {
    const ProfileAccess *worst = NULL;
    ARRAY_EACH (const Advice, each, advice)
        if (each->access && each->access->space != MEMORY_LOCAL)
            return each->access;
    LIST_EACH (KernelProfile, kernel, profile->kernels)
        LIST_EACH (ProfileAccess, access, kernel->accesses)
            if (access->space != MEMORY_LOCAL &&
                (!worst || access->cost - access->ideal > worst->cost - worst->ideal))
                worst = access;
    return worst;
}

json_t *profile_view(const Profile *profile, const json_t *sources) {
    g_autoptr(GArray) advice = advice_find(profile, sources);
    g_autoptr(GPtrArray) chosen = choose_kernels(profile, advice);
    const KernelProfile *const *kernels = (void *)chosen->pdata;
    json_t *bundle = bundle_new(g_strdup(""), g_strdup(""));
    for (guint i = 0; i < chosen->len; i++)
        bundle_append(bundle, source_view(profile, kernels[i], advice, sources));
    size_t omitted = profile->kernels.count - chosen->len;
    if (omitted)
        add_sentence(
            bundle, "",
            g_strdup_printf("... and %zu cheaper kernel%s.", omitted, text_plural(omitted)));
    add_advice(bundle, profile, advice);
    for (guint i = 0; i < chosen->len; i++)
        add_sentence(bundle, "", roofline_word(&profile->peaks, kernels[i]));
    const ProfileAccess *worst = worst_access(profile, advice);
    if (worst)
        bundle_add_picture(bundle, warp_picture(worst));
    Canvas *roofline = roofline_picture(&profile->peaks, kernels, chosen->len);
    if (roofline)
        bundle_add_picture(bundle, roofline);
    set_figures(bundle, profile, advice);
    return bundle;
}
