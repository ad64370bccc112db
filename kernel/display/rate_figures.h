// rate_figures.h: GB/s and GFLOP/s, as %timeit and %%tune name them and give them to scripts.
#pragma once
#include <jansson.h>

#include "runtime/shared/figures.h"

typedef struct {
    const char *key, *share_key; // In metadata.icuda.
    const char *name, *unit;
} RateKind;

enum { RATE_KINDS = 2 };
extern const RateKind rate_kinds[RATE_KINDS]; // Bytes, then operations.

// Adds to an object the rates that were asked for, and their shares of the peaks that are known.
void rate_figures_add(json_t *figures, const Rates *rates, double time_us);
char *rate_figures_peak_name(const json_t *figures, const RateKind *kind);
// One of those in its unit, and as a percentage of the peak. NaN if `figures` lacks it.
double rate_figures_get(const json_t *figures, const RateKind *kind);
double rate_figures_percent(const json_t *figures, const RateKind *kind);
