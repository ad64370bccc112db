#include "kernel/display/tuning_rows.h"

#include <math.h>

#include "runtime/shared/json.h"

char *tuning_label(const json_t *row, const char *left_out) {
    GString *label = g_string_new(NULL);
    const char *name;
    const json_t *value;
    json_object_foreach (json_object_get(row, "params"), name, value)
        if (g_strcmp0(name, left_out) != 0)
            g_string_append_printf(label, "%s%s=%s", label->len ? " " : "", name,
                                   json_string_value(value));
    return g_string_free(label, false);
}

double tuning_time_us(const json_t *row) {
    return tuning_works(row) ? json_get_number(row, "median_us") : INFINITY;
}

bool tuning_works(const json_t *row) {
    return json_is_number(json_object_get(row, "median_us"));
}

static double size_of(const json_t *group) {
    return json_get_number(json_array_get(group, 0), "size");
}

static json_t *group_for(json_t *groups, double size) {
    size_t place = 0, count = json_array_size(groups);
    while (place < count && size_of(json_array_get(groups, place)) < size)
        place++;
    if (place == count || size_of(json_array_get(groups, place)) > size)
        json_array_insert_new(groups, place, json_array());
    return json_array_get(groups, place);
}

json_t *tuning_rank(const json_t *rows) {
    json_t *groups = json_array(), *row;
    size_t i;
    json_array_foreach (rows, i, row) {
        json_t *group = group_for(groups, json_get_number(row, "size"));
        size_t place = json_array_size(group);
        while (place > 0 && tuning_time_us(json_array_get(group, place - 1)) > tuning_time_us(row))
            place--;
        json_array_insert(group, place, row);
    }
    return groups;
}
