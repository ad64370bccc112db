// tuning.h: what a sweep shows.
#pragma once
#include <jansson.h>
#include <stdbool.h>

// A new bundle with a bar. `total` is not 0.
json_t *tuning_progress(const char *stage, unsigned done, unsigned total);

// A new bundle. `results` has a row for each variant tried, in order: {"params": {name: value},
// "status", "median_us"}, with "noise" if the status is "ok", and a "reason" and a null time if
// not. There is at least one. The bundle has them, fastest first, as metadata.icuda.tune.
json_t *tuning_results(const json_t *results, unsigned untried, bool on_cpu);

// "BLOCK=64 TILE=4"
char *tuning_label(const json_t *result);
