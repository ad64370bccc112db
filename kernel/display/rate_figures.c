#include "kernel/display/rate_figures.h"

#include <math.h>

const RateKind rate_kinds[] = {
    {"bytes_per_s", "bytes_of_peak", "bandwidth", "GB/s", "peak memory bandwidth"},
    {"flops_per_s", "flops_of_peak", "arithmetic", "GFLOP/s", "FP32 peak without tensor cores"},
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
