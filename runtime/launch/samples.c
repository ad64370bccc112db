#include "runtime/launch/samples.h"

#include <stdlib.h>

// A kernel too quick for its device's clock still took some time.
static const float shortest_us = 0.001f;

// Looks random, so that the choice falls into step with no pattern of the loop.
static uint64_t scramble(uint64_t value) {
    for (int round = 0; round < 3; round++) {
        value *= 0x9e3779b97f4a7c15;
        value ^= value >> 29;
    }
    return value;
}

int samples_next_slot(const Samples *samples) {
    uint64_t count = samples->count;
    uint64_t slot = count < SAMPLES_KEPT ? count : scramble(count) % (count + 1);
    return slot < SAMPLES_KEPT ? (int)slot : -1;
}

void samples_put(Samples *samples, int slot, float time_us) {
    samples->times_us[slot] = time_us > shortest_us ? time_us : shortest_us;
}

static int compare_times(const void *a, const void *b) {
    float left = *(const float *)a, right = *(const float *)b;
    return (left > right) - (left < right);
}

// Between the two nearest times, in proportion.
static double quantile_us(const Samples *samples, double share) {
    float times[SAMPLES_KEPT];
    size_t count = 0;
    for (int slot = 0; slot < SAMPLES_KEPT; slot++)
        if (samples->times_us[slot] > 0)
            times[count++] = samples->times_us[slot];
    if (!count)
        return 0;
    qsort(times, count, sizeof *times, compare_times);
    double place = share * (double)(count - 1);
    size_t below = (size_t)place, above = below + 1 < count ? below + 1 : below;
    return times[below] + (place - (double)below) * ((double)times[above] - times[below]);
}

double samples_median_us(const Samples *samples) {
    return quantile_us(samples, 0.5);
}

double samples_spread_us(const Samples *samples) {
    return quantile_us(samples, 0.75) - quantile_us(samples, 0.25);
}
