#include "kernel/display/rate_figures.h"

#include <math.h>

#include "runtime/shared/json.h"

const RateKind rate_kinds[] = {
    {"bytes_per_s", "bytes_of_peak", "bandwidth", "GB/s"},
    {"flops_per_s", "flops_of_peak", "arithmetic", "GFLOP/s"},
};

static void add(json_t *figures, const RateKind *kind, Rate rate, double time_us) {
    double per_s = rate.amount / time_us * 1e6;
    if (rate.amount > 0)
        json_object_set_new(figures, kind->key, json_real(per_s));
    if (rate.amount > 0 && rate.peak > 0)
        json_object_set_new(figures, kind->share_key, json_real(per_s / rate.peak));
}

void rate_figures_add(json_t *figures, const Rates *rates, double time_us) {
    add(figures, &rate_kinds[0], rates->bytes, time_us);
    add(figures, &rate_kinds[1], rates->flops, time_us);
    if (json_object_get(figures, rate_kinds[1].share_key))
        json_object_set_new(figures, "math", json_string(math_kind_name(rates->math)));
}

char *rate_figures_peak_name(const json_t *figures, const RateKind *kind) {
    return kind == rate_kinds ? g_strdup("peak memory bandwidth")
                              : g_strconcat(json_get_string(figures, "math"), " peak", NULL);
}

static double number_at(const json_t *figures, const char *key) {
    const json_t *number = json_object_get(figures, key);
    return number ? json_number_value(number) : NAN;
}

double rate_figures_get(const json_t *figures, const RateKind *kind) {
    return number_at(figures, kind->key) / 1e9;
}

double rate_figures_percent(const json_t *figures, const RateKind *kind) {
    return 100 * number_at(figures, kind->share_key);
}
