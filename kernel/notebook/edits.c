#include "kernel/notebook/edits.h"

#include <glib.h>
#include <math.h>

#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

// With fewer launches than this, their spread says nothing.
enum { ENOUGH_LAUNCHES = 5 };

// How far a median may be from that of another run of the same code, beyond the launches' own
// spread. One launch meets the caches and the clock in whatever state they were left, and a GPU's
// events add microseconds of their own. The CPU device shares its cores with other programs.
static const struct {
    double share, time_us;
} floors[2][2] = {
    {{0.05, 2}, {0.015, 1}},    // A GPU: few launches, enough.
    {{0.45, 500}, {0.15, 100}}, // The CPU device.
};

static double noise_us(const LaunchRow *row, bool on_cpu) {
    bool has_enough = row->count >= ENOUGH_LAUNCHES;
    return floors[on_cpu][has_enough].share * row->median_us + floors[on_cpu][has_enough].time_us +
           row->spread_us;
}

// The history has {"latest", "previous"} for each kernel, geometry and device: the last run of the
// code that ran last, and of the code before it.
double edits_compare(json_t *history, const LaunchRow *row, bool on_cpu) {
    if (!row->code || row->varied || row->timed_with_checks)
        return 0;
    g_autofree char *geometry = text_thread(row->block, row->grid);
    g_autofree char *key = g_strdup_printf("%s %s %d", row->kernel, geometry, row->device);
    if (!json_object_get(history, key))
        json_object_set_new(history, key, json_object());
    json_t *record = json_object_get(history, key), *latest = json_object_get(record, "latest");
    if (latest && !g_str_equal(json_get_string(latest, "code"), row->code))
        json_object_set(record, "previous", latest);
    double noise = noise_us(row, on_cpu);
    json_object_set_new(record, "latest",
                        json_pack("{s:s, s:f, s:f, s:b}", "code", row->code, "median_us",
                                  row->median_us, "noise_us", noise, "upgraded", row->upgraded));

    const json_t *previous = json_object_get(record, "previous");
    double previous_us = json_get_number(previous, "median_us");
    bool was_upgraded = json_is_true(json_object_get(previous, "upgraded"));
    if (row->upgraded != was_upgraded && row->upgraded == (row->median_us < previous_us))
        return 0; // Native code alone could explain the difference.
    return fabs(row->median_us - previous_us) > noise + json_get_number(previous, "noise_us")
               ? previous_us
               : 0;
}
