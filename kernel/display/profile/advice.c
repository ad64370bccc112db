#include "kernel/display/profile/advice.h"

static void clear_advice(void *advice) {
    g_free(((Advice *)advice)->text);
}

static int compare_savings(const void *a, const void *b) {
    double left = ((const Advice *)a)->saving, right = ((const Advice *)b)->saving;
    return (left < right) - (left > right);
}

// One remedy mends both.
static bool repeats(const Advice *advice, const Advice *earlier) {
    return advice->kernel == earlier->kernel && g_str_equal(advice->kind, earlier->kind) &&
           (!advice->access ||
            g_str_equal(advice->access->array.label, earlier->access->array.label));
}

GArray *advice_find(const Profile *profile, const json_t *sources) {
    GArray *all = g_array_new(false, false, sizeof(Advice));
    g_array_set_clear_func(all, clear_advice);
    LIST_EACH (KernelProfile, kernel, profile->kernels) {
        advice_on_memory(kernel, all);
        advice_on_execution(profile, kernel, sources, all);
    }
    g_array_sort(all, compare_savings);
    for (guint kept = 0; kept < all->len;) {
        const Advice *advice = &g_array_index(all, Advice, kept);
        bool is_dropped = kept == ADVICE_LIMIT;
        for (const Advice *earlier = advice - kept; earlier < advice; earlier++)
            is_dropped |= repeats(advice, earlier);
        if (is_dropped)
            g_array_remove_index(all, kept);
        else
            kept++;
    }
    return all;
}
