// samples.h: a fair sample of fixed size from any number of launches. The first SAMPLES_KEPT are
// all timed; launch n then replaces one of them with a chance of SAMPLES_KEPT in n, so a long loop
// is hardly slowed and its late launches weigh as much as its early ones.
#pragma once
#include <stdint.h>

enum { SAMPLES_KEPT = 31 };

// Starts as all zeros.
typedef struct {
    uint64_t count;
    float times_us[SAMPLES_KEPT]; // 0 where no time has come in.
} Samples;

// The slot for the time of the launch that comes after `count`, or -1 if it is not to be timed.
int samples_next_slot(const Samples *samples);
void samples_put(Samples *samples, int slot, float time_us);
// 0 only if no time was put.
double samples_median_us(const Samples *samples);
// The width of the middle half of the times.
double samples_spread_us(const Samples *samples);
