#include "kernel/notebook/edits.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "runtime/shared/json.h"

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

static double noise_us(const json_t *row, bool on_cpu) {
    bool has_enough = json_get_int(row, "count") >= ENOUGH_LAUNCHES;
    return floors[on_cpu][has_enough].share * json_get_number(row, "median_us") +
           floors[on_cpu][has_enough].time_us + json_get_number(row, "spread_us");
}

static bool is_comparable(const json_t *row) {
    return *json_get_string(row, "code") && !json_get_bool(row, "varied") &&
           !json_get_bool(row, "timed_with_checks");
}

// {"latest", "previous"}: the last rows of the code that ran last, and of the code before it.
static json_t *record_for(json_t *history, const json_t *row) {
    json_auto_t *parts =
        json_pack("[O, O, O, O]", json_object_get(row, "kernel"), json_object_get(row, "grid"),
                  json_object_get(row, "block"), json_object_get(row, "device"));
    char *key = json_dumps(parts, JSON_COMPACT);
    if (!json_object_get(history, key))
        json_object_set_new(history, key, json_object());
    json_t *record = json_object_get(history, key);
    free(key);
    return record;
}

static void compare_row(json_t *record, json_t *row, bool on_cpu) {
    json_t *latest = json_object_get(record, "latest");
    if (latest && !g_str_equal(json_get_string(latest, "code"), json_get_string(row, "code")))
        json_object_set(record, "previous", latest);
    json_object_set(record, "latest", row);

    const json_t *previous = json_object_get(record, "previous");
    double previous_us = json_get_number(previous, "median_us");
    if (previous && fabs(json_get_number(row, "median_us") - previous_us) >
                        noise_us(row, on_cpu) + noise_us(previous, on_cpu))
        json_object_set_new(row, "previous_us", json_real(previous_us));
}

void edits_compare(json_t *history, const json_t *table) {
    size_t i;
    json_t *row;
    json_array_foreach (json_object_get(table, "launches"), i, row)
        if (is_comparable(row))
            compare_row(record_for(history, row), row, json_get_bool(table, "on_cpu"));
}
