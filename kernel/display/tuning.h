// tuning.h: what a sweep shows.
#pragma once
#include "kernel/display/frontend.h"

// A new bundle with a bar. `total` is not 0.
json_t *tuning_progress(const char *stage, unsigned done, unsigned total);

typedef struct {
    // A row for each variant tried, in order: {"params": {name: value}, "status", "median_us"},
    // with "noise" and any rates (rate_figures.h) if the status is "ok", and a "reason" and a null
    // time if not. There is at least one.
    const json_t *results;
    const char *over; // The parameter that is the size, or NULL. Each row then has its "size".
    unsigned untried;
    bool on_cpu;
} Tuning;

// Shows the table and the pictures. The rows are metadata.icuda.tune, by size and then by time.
void tuning_show(const Frontend *frontend, const Tuning *tuning);
