#include "kernel/display/launches.h"

#include "kernel/display/table.h"
#include "runtime/base/json.h"

enum { SHOWN_ROWS = 12 };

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

static void add_time(Table *table, double time_us) {
    static const char *const units[] = {"µs", "ms", "s"};
    size_t unit = 0;
    for (; unit + 1 < G_N_ELEMENTS(units) && time_us >= 999.95; unit++)
        time_us /= 1000;
    table_cell(table, "%.*f %s", unit > 0 && time_us < 100 ? 2 : 1, time_us, units[unit]);
}

static void add_row(Table *table, const json_t *row, bool on_cpu) {
    table_cell(table, "%s", json_get_string(row, "kernel"));
    table_cell(table, "%lld", (long long)json_get_int(row, "count"));
    add_dimensions(table, row, "grid");
    add_dimensions(table, row, "block");
    if (json_is_number(json_object_get(row, "median_us")))
        add_time(table, json_get_number(row, "median_us"));
    else
        table_cell(table, "not timed");
    table_cell(table, "%s%lld", on_cpu ? "CPU " : "", (long long)json_get_int(row, "device"));
}

static double total_us(const json_t *row) {
    return json_get_number(row, "count") * json_get_number(row, "median_us");
}

static int slowest_first(const void *left, const void *right) {
    double a = total_us(*(const json_t *const *)left), b = total_us(*(const json_t *const *)right);
    return (a < b) - (a > b);
}

static void note_count(Table *table, const json_t *launches) {
    long long count = 0, checked = 0;
    size_t i;
    const json_t *row;
    json_array_foreach (launches, i, row) {
        count += json_get_int(row, "count");
        checked += json_get_int(row, "checked");
    }
    table_note(table, "Checked: %lld of %lld launch%s.", checked, count, count == 1 ? "" : "es");
}

// A kernel can have many rows, and each thing is said of it once. Takes `note`.
static void note_once(Table *table, GHashTable *said, char *note) {
    if (g_hash_table_add(said, note))
        table_note(table, "%s", note);
}

static void note_caveats(Table *table, const GPtrArray *rows) {
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < rows->len; i++) {
        const json_t *row = rows->pdata[i];
        const char *kernel = json_get_string(row, "kernel");
        const char *gap = json_get_string(row, "gap"), *obstacle = json_get_string(row, "obstacle");
        if (*gap)
            note_once(table, said,
                      g_strdup_printf("The check of %s was partial: %s.", kernel, gap));
        if (*obstacle)
            note_once(table, said,
                      g_strdup_printf("A check of %s was left out: %s.", kernel, obstacle));
        if (json_get_bool(row, "timed_with_checks"))
            note_once(table, said,
                      g_strdup_printf("%s could not be rehearsed, so its time includes the checks.",
                                      kernel));
    }
}

json_t *launches_render(const json_t *request) {
    const json_t *launches = json_object_get(request, "launches");
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(launches); i++)
        g_ptr_array_add(rows, json_array_get(launches, i));

    Table *table = table_new(
        (const char *[]){"kernel", ">launches", ">grid", ">block", ">median time", "device", NULL});
    if (rows->len > SHOWN_ROWS) {
        g_ptr_array_sort(rows, slowest_first);
        table_limit(table, SHOWN_ROWS);
        table_note(table, "The rows shown took the most time.");
    }
    note_count(table, launches);
    note_caveats(table, rows);
    bool on_cpu = json_get_bool(request, "on_cpu");
    if (on_cpu)
        table_note(table, "These are the CPU device's times, not a GPU's.");
    for (unsigned i = 0; i < rows->len; i++)
        add_row(table, rows->pdata[i], on_cpu);

    json_t *bundle = table_finish(table);
    json_object_set_new(bundle, "metadata",
                        json_pack("{s:{s:o?}}", "icuda", "launches", json_deep_copy(launches)));
    return bundle;
}
