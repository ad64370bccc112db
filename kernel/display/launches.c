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
static void add_dimensions(Table *table, const LaunchRow *row, const uint64_t *dimensions) {
    long long x = (long long)dimensions[0], y = (long long)dimensions[1],
              z = (long long)dimensions[2];
    if (row->varied)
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

static void add_row(Table *table, const LaunchRow *row, Extras extras) {
    double median_us = row->median_us;
    g_autofree char *median = table_time(median_us);
    table_cell(table, "%s%s", row->kernel, row->library ? " (library)" : "");
    table_cell(table, "%lld", (long long)row->count);
    add_dimensions(table, row, row->grid);
    add_dimensions(table, row, row->block);
    table_cell(table, "%s", median);
    if (extras.device)
        table_cell(table, "%lld", (long long)row->device);
    if (extras.change)
        add_change(table, median_us, row->previous_us);
}

static double total_us(const LaunchRow *row) {
    return (double)row->count * row->median_us;
}

static int slowest_first(const void *left, const void *right) {
    double a = total_us(*(const LaunchRow *const *)left),
           b = total_us(*(const LaunchRow *const *)right);
    return (a < b) - (a > b);
}

static void sum_up_rest(Table *table, const GPtrArray *rows, unsigned shown) {
    long long count = 0;
    double time_us = 0;
    for (unsigned i = shown; i < rows->len; i++) {
        count += (long long)((const LaunchRow *)rows->pdata[i])->count;
        time_us += total_us(rows->pdata[i]);
    }
    g_autofree char *time = table_time(time_us);
    table_note(table, "... and %u more rows that took less: %lld launches, about %s in all.",
               rows->len - shown, count, time);
}

static Table *kernel_table(const LaunchTable *figures) {
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    LIST_EACH (LaunchRow, row, figures->launches)
        g_ptr_array_add(rows, (void *)row);
    // One row more is no longer than the line that would stand for it.
    unsigned shown = rows->len > SHOWN_ROWS + 1 ? SHOWN_ROWS : rows->len;
    if (shown < rows->len)
        g_ptr_array_sort(rows, slowest_first);

    Extras extras = {0};
    for (unsigned i = 0; i < shown; i++) {
        const LaunchRow *row = rows->pdata[i];
        extras.device |= row->device != 0;
        extras.change |= row->previous_us > 0;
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
static Table *copy_table(const LaunchTable *figures) {
    Table *table = NULL;
    LIST_EACH (CopyRow, row, figures->copies) {
        if (row->bytes < SHOWN_COPY_BYTES)
            continue;
        if (!table)
            table = table_new((const char *[]){"copy", ">count", ">total size", ">rate", NULL});
        g_autofree char *size = text_bytes(row->bytes);
        table_cell(table, "%s", row->direction);
        table_cell(table, "%lld", (long long)row->count);
        table_cell(table, "%s", size);
        add_rate(table, row->bytes_per_s);
    }
    return table;
}

// Notes

static void append_checked(GString *line, const LaunchTable *figures, const char *full_check) {
    long long count = 0, checked = 0;
    LIST_EACH (LaunchRow, row, figures->launches) {
        count += row->library ? 0 : (long long)row->count;
        checked += (long long)row->checked;
    }
    if (count)
        g_string_append_printf(line, "Checked: %lld of %lld launch%s. ", checked, count,
                               count == 1 ? "" : "es");
    if (checked && figures->is_full)
        g_string_append(line, "Looked for bad addresses, failed asserts, races, unwritten memory "
                              "and missed barriers, in all blocks. ");
    else if (checked)
        g_string_append_printf(
            line,
            "Looked for bad addresses and failed asserts, and in a sample of blocks for races, "
            "unwritten memory and missed barriers (%s takes all). ",
            full_check);
}

static void note_summary(Table *table, const LaunchTable *figures, int64_t compile_us,
                         const char *full_check) {
    g_autoptr(GString) line = g_string_new(NULL);
    append_checked(line, figures, full_check);
    if (compile_us == 0)
        g_string_append(line, "Compiled earlier (cached). ");
    else if (compile_us > 0)
        g_string_append_printf(line, "Compiled in %.2f s. ", (double)compile_us / 1e6);
    if (figures->on_cpu)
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

// Adds the row's kernel to those that have `reason`, unless that is NULL.
static void add_reason(json_t *by_reason, const LaunchRow *row, const char *reason) {
    if (reason && !json_object_get(by_reason, reason))
        json_object_set_new(by_reason, reason, json_object());
    if (reason)
        json_object_set_new(json_object_get(by_reason, reason), row->kernel, json_true());
}

// One note for each reason, however many kernels share it.
static void note_caveat(Table *table, json_t *by_reason, const char *before, const char *after) {
    json_t *kernels;
    const char *reason;
    json_object_foreach (by_reason, reason, kernels) {
        g_autofree char *names = list_kernels(kernels);
        table_note(table, "%s%s%s%s.", before, names, after, reason);
    }
}

static void add_notes(Table *table, const LaunchTable *figures) {
    json_auto_t *gaps = json_object(), *obstacles = json_object(), *slowed = json_object();
    json_auto_t *unwatched = json_object();
    LIST_EACH (LaunchRow, row, figures->launches) {
        add_reason(gaps, row, row->gap);
        add_reason(obstacles, row, row->obstacle);
        add_reason(unwatched, row, row->unwatched);
        add_reason(slowed, row, row->timed_with_checks ? "" : NULL);
    }
    note_caveat(table, gaps, "The check of ", " was partial: ");
    note_caveat(table, obstacles, "A check of ", " was left out: ");
    note_caveat(table, unwatched, "Races and unwritten memory were not looked for throughout ",
                ": ");
    note_caveat(table, slowed, "The time of ",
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

// A row has only the keys that apply to it.
static json_t *publish_row(const Field *fields, const void *figures) {
    static const char *const optional[] = {"partly_checked", "previous_us", "bytes_per_s", NULL};
    json_t *row = schema_pack(fields, figures), *value;
    const char *key;
    void *next;
    json_object_foreach_safe (row, next, key, value)
        if (json_is_null(value) || json_is_false(value) ||
            (g_strv_contains(optional, key) && json_number_value(value) == 0))
            json_object_del(row, key);
    return row;
}

static void publish_figures(json_t *bundle, const LaunchTable *figures, int64_t compile_us) {
    json_auto_t *launches = json_array(), *copies = json_array();
    LIST_EACH (LaunchRow, row, figures->launches)
        json_array_append_new(launches, publish_row(launch_row_fields, row));
    LIST_EACH (CopyRow, row, figures->copies)
        json_array_append_new(copies, publish_row(copy_row_fields, row));
    if (figures->launches.count)
        bundle_set_figures(bundle, "launches", json_incref(launches));
    if (figures->copies.count)
        bundle_set_figures(bundle, "copies", json_incref(copies));
    if (compile_us >= 0)
        bundle_set_figures(
            bundle, "compile",
            json_pack("{s:I, s:b}", "time_us", (json_int_t)compile_us, "cached", compile_us == 0));
}

json_t *launches_render(const LaunchTable *figures, int64_t compile_us, const char *full_check) {
    Table *copies = copy_table(figures);
    Table *kernels = figures->launches.count || !copies ? kernel_table(figures) : NULL;
    Table *last = copies ? copies : kernels;
    note_summary(last, figures, compile_us, full_check);
    add_notes(last, figures);
    json_t *bundle = kernels && copies ? finish_both(kernels, copies) : table_finish(last);
    publish_figures(bundle, figures, compile_us);
    return bundle;
}
