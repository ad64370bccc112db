#include "kernel/display/launches.h"

#include "kernel/display/bundle.h"
#include "kernel/display/table.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

enum { SHOWN_ROWS = 8, NAMED_KERNELS = 3, SHOWN_COPY_BYTES = 1024 };

// The columns that appear only where they say something.
typedef struct {
    bool device, change;
} Extras;

// Kernels

// As it would be written in a launch: "256", or "(16, 16)".
static void add_dimensions(Table *table, const json_t *row, const char *key) {
    const json_t *dimensions = json_object_get(row, key);
    long long x = json_integer_value(json_array_get(dimensions, 0));
    long long y = json_integer_value(json_array_get(dimensions, 1));
    long long z = json_integer_value(json_array_get(dimensions, 2));
    if (json_get_bool(row, "varied"))
        table_cell(table, "various");
    else if (z > 1)
        table_cell(table, "(%lld, %lld, %lld)", x, y, z);
    else if (y > 1)
        table_cell(table, "(%lld, %lld)", x, y);
    else
        table_cell(table, "%lld", x);
}

static void add_change(Table *table, double now_us, double previous_us) {
    if (previous_us <= 0) {
        table_cell(table, "%s", "");
        return;
    }
    double ratio = MAX(now_us, previous_us) / MIN(now_us, previous_us);
    g_autofree char *previous = table_time(previous_us);
    table_cell(table, "%.*fx %s (was %s)", ratio < 2 ? 2 : 1, ratio,
               now_us < previous_us ? "faster" : "slower", previous);
}

static void add_row(Table *table, const json_t *row, Extras extras) {
    double median_us = json_get_number(row, "median_us");
    g_autofree char *median = table_time(median_us);
    table_cell(table, "%s", json_get_string(row, "kernel"));
    table_cell(table, "%lld", (long long)json_get_int(row, "count"));
    add_dimensions(table, row, "grid");
    add_dimensions(table, row, "block");
    table_cell(table, "%s", json_object_get(row, "median_us") ? median : "not timed");
    if (extras.device)
        table_cell(table, "%lld", (long long)json_get_int(row, "device"));
    if (extras.change)
        add_change(table, median_us, json_get_number(row, "previous_us"));
}

static double total_us(const json_t *row) {
    return json_get_number(row, "count") * json_get_number(row, "median_us");
}

static int slowest_first(const void *left, const void *right) {
    double a = total_us(*(const json_t *const *)left), b = total_us(*(const json_t *const *)right);
    return (a < b) - (a > b);
}

static void sum_up_rest(Table *table, const GPtrArray *rows, unsigned shown) {
    long long count = 0;
    double time_us = 0;
    for (unsigned i = shown; i < rows->len; i++) {
        count += json_get_int(rows->pdata[i], "count");
        time_us += total_us(rows->pdata[i]);
    }
    g_autofree char *time = table_time(time_us);
    table_note(table, "... and %u more rows that took less: %lld launches, about %s in all.",
               rows->len - shown, count, time);
}

static Table *kernel_table(const json_t *launches) {
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(launches); i++)
        g_ptr_array_add(rows, json_array_get(launches, i));
    // One row more is no longer than the line that would stand for it.
    unsigned shown = rows->len > SHOWN_ROWS + 1 ? SHOWN_ROWS : rows->len;
    if (shown < rows->len)
        g_ptr_array_sort(rows, slowest_first);

    Extras extras = {0};
    for (unsigned i = 0; i < shown; i++) {
        extras.device |= json_get_int(rows->pdata[i], "device") != 0;
        extras.change |= json_get_number(rows->pdata[i], "previous_us") > 0;
    }
    const char *change = extras.change ? "since the last edit" : NULL;
    Table *table = table_new((const char *[]){"kernel", ">launches", ">grid", ">block",
                                              ">median time", extras.device ? "device" : change,
                                              extras.device ? change : NULL, NULL});
    for (unsigned i = 0; i < shown; i++)
        add_row(table, rows->pdata[i], extras);
    if (shown < rows->len)
        sum_up_rest(table, rows, shown);
    return table;
}

// Copies

static void add_rate(Table *table, double bytes_per_s) {
    static const char *const units[] = {"MB/s", "GB/s", "TB/s"};
    double rate = bytes_per_s / 1e6;
    size_t unit = 0;
    for (; unit + 1 < G_N_ELEMENTS(units) && rate >= 999.95; unit++)
        rate /= 1000;
    if (rate > 0)
        table_cell(table, "%.*f %s", rate < 10 ? 2 : 1, rate, units[unit]);
    else
        table_cell(table, "not timed");
}

// NULL if they come to no more than a result or two read back.
static Table *copy_table(const json_t *copies) {
    Table *table = NULL;
    size_t i;
    const json_t *row;
    json_array_foreach (copies, i, row) {
        if (json_get_int(row, "bytes") < SHOWN_COPY_BYTES)
            continue;
        if (!table)
            table = table_new((const char *[]){"copy", ">count", ">total size", ">rate", NULL});
        g_autofree char *size = text_bytes((uint64_t)json_get_int(row, "bytes"));
        table_cell(table, "%s", json_get_string(row, "direction"));
        table_cell(table, "%lld", (long long)json_get_int(row, "count"));
        table_cell(table, "%s", size);
        add_rate(table, json_get_number(row, "bytes_per_s"));
    }
    return table;
}

// Notes

static void append_checked(GString *line, const json_t *launches, bool is_full) {
    long long count = 0, checked = 0;
    size_t i;
    const json_t *row;
    json_array_foreach (launches, i, row) {
        count += json_get_int(row, "count");
        checked += json_get_int(row, "checked");
    }
    if (count)
        g_string_append_printf(line, "Checked: %lld of %lld launch%s. ", checked, count,
                               count == 1 ? "" : "es");
    if (checked && is_full)
        g_string_append(line, "Looked for bad addresses, failed asserts, unwritten memory, missed "
                              "barriers and races in shared memory, not in global memory. ");
    else if (checked)
        g_string_append(line, "Looked for bad addresses and failed asserts, not for races or "
                              "unwritten memory (%%check). ");
}

static void note_summary(Table *table, const json_t *message) {
    g_autoptr(GString) line = g_string_new(NULL);
    append_checked(line, json_object_get(message, "launches"), json_get_bool(message, "is_full"));
    const json_t *compile = json_object_get(message, "compile");
    if (json_get_bool(compile, "cached"))
        g_string_append(line, "Compiled earlier (cached). ");
    else if (compile)
        g_string_append_printf(line, "Compiled in %.2f s. ",
                               json_get_number(compile, "time_us") / 1e6);
    if (json_get_bool(message, "on_cpu"))
        g_string_append(line, "These are the CPU device's times, not a GPU's.");
    if (line->len)
        table_note(table, "%s", g_strchomp(line->str));
}

// "a", "a, b, c", or "a, b, c and 4 more", for the keys of `kernels`.
static char *list_kernels(json_t *kernels) {
    GString *list = g_string_new(NULL);
    size_t count = 0;
    for (void *at = json_object_iter(kernels); at && count < NAMED_KERNELS;
         at = json_object_iter_next(kernels, at))
        g_string_append_printf(list, "%s%s", count++ ? ", " : "", json_object_iter_key(at));
    if (count < json_object_size(kernels))
        g_string_append_printf(list, " and %zu more", json_object_size(kernels) - count);
    return g_string_free(list, false);
}

// One note for each value that the rows have for `key`, however many kernels share it.
static void note_caveat(Table *table, const json_t *launches, const char *key, const char *before,
                        const char *after) {
    json_auto_t *by_reason = json_object();
    size_t i;
    json_t *row, *kernels;
    json_array_foreach (launches, i, row) {
        const char *reason = json_get_string(row, key);
        if (!json_object_get(row, key))
            continue;
        if (!json_object_get(by_reason, reason))
            json_object_set_new(by_reason, reason, json_object());
        json_object_set_new(json_object_get(by_reason, reason), json_get_string(row, "kernel"),
                            json_true());
    }
    const char *reason;
    json_object_foreach (by_reason, reason, kernels) {
        g_autofree char *names = list_kernels(kernels);
        table_note(table, "%s%s%s%s.", before, names, after, reason);
    }
}

static void add_notes(Table *table, const json_t *message) {
    const json_t *launches = json_object_get(message, "launches");
    note_summary(table, message);
    note_caveat(table, launches, "gap", "The check of ", " was partial: ");
    note_caveat(table, launches, "obstacle", "A check of ", " was left out: ");
    note_caveat(table, launches, "timed_with_checks", "The time of ",
                " includes the checks of nodes whose addresses depend on other nodes");
}

// The whole

static char *join_parts(const json_t *upper, const json_t *lower, const char *type) {
    return g_strconcat(json_get_string(json_object_get(upper, "data"), type), "\n\n",
                       json_get_string(json_object_get(lower, "data"), type), NULL);
}

static json_t *finish_both(Table *upper_table, Table *lower_table) {
    json_auto_t *upper = table_finish(upper_table);
    json_auto_t *lower = table_finish(lower_table);
    return bundle_new(join_parts(upper, lower, "text/plain"),
                      join_parts(upper, lower, "text/html"));
}

static void publish_figures(json_t *bundle, const json_t *message) {
    static const char *const keys[] = {"launches", "copies", "compile"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const json_t *value = json_object_get(message, keys[i]);
        if (json_array_size(value) || json_is_object(value))
            bundle_set_figures(bundle, keys[i], json_deep_copy(value));
    }
}

json_t *launches_render(const json_t *message) {
    const json_t *launches = json_object_get(message, "launches");
    Table *copies = copy_table(json_object_get(message, "copies"));
    Table *kernels = json_array_size(launches) || !copies ? kernel_table(launches) : NULL;
    Table *last = copies ? copies : kernels;
    add_notes(last, message);
    json_t *bundle = kernels && copies ? finish_both(kernels, copies) : table_finish(last);
    publish_figures(bundle, message);
    return bundle;
}
