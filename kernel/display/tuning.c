#include "kernel/display/tuning.h"

#include <math.h>

#include "kernel/display/bundle.h"
#include "kernel/display/plot.h"
#include "kernel/display/table.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

enum { BAR_CELLS = 24 };

json_t *tuning_progress(const char *stage, unsigned done, unsigned total) {
    GString *text = g_string_new(NULL);
    for (unsigned cell = 0; cell < BAR_CELLS; cell++)
        g_string_append(text, cell < done * BAR_CELLS / total ? "█" : "░");
    g_string_append_printf(text, " %u/%u %s", done, total, stage);
    return bundle_new(g_string_free(text, false), NULL);
}

char *tuning_label(const json_t *result) {
    GString *label = g_string_new(NULL);
    const char *name;
    const json_t *value;
    json_object_foreach (json_object_get(result, "params"), name, value)
        g_string_append_printf(label, "%s%s=%s", label->len ? " " : "", name,
                               json_string_value(value));
    return g_string_free(label, false);
}

// Infinite for a variant that failed.
static double time_of(const json_t *result) {
    const json_t *median = json_object_get(result, "median_us");
    return json_is_number(median) ? json_number_value(median) : INFINITY;
}

static json_t *sort_by_time(const json_t *results) {
    json_t *sorted = json_array(), *result;
    size_t i;
    json_array_foreach (results, i, result) {
        size_t place = i;
        while (place > 0 && time_of(json_array_get(sorted, place - 1)) > time_of(result))
            place--;
        json_array_insert(sorted, place, result);
    }
    return sorted;
}

static Table *start_table(const json_t *result) {
    g_autoptr(GPtrArray) headings = g_ptr_array_new();
    g_ptr_array_add(headings, ">rank");
    const char *name;
    const json_t *value;
    json_object_foreach (json_object_get(result, "params"), name, value)
        g_ptr_array_add(headings, (void *)name);
    const char *const rest[] = {">median", ">noise", ">of best", "status", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++)
        g_ptr_array_add(headings, (void *)rest[i]);
    return table_new((const char *const *)headings->pdata);
}

static void add_row(Table *table, const json_t *result, size_t rank, double best_us) {
    bool works = isfinite(time_of(result));
    if (works)
        table_cell(table, "%zu", rank);
    else
        table_cell(table, "-");
    const char *name;
    const json_t *value;
    json_object_foreach (json_object_get(result, "params"), name, value)
        table_cell(table, "%s", json_string_value(value));
    if (!works) {
        for (int column = 0; column < 3; column++)
            table_cell(table, "-");
        table_cell(table, "%s: %s", json_get_string(result, "status"),
                   json_get_string(result, "reason"));
        return;
    }
    g_autofree char *median = table_time(time_of(result));
    table_cell(table, "%s", median);
    table_cell(table, "%.1f%%", 100 * json_get_number(result, "noise"));
    table_cell(table, "%.2fx", best_us > 0 ? time_of(result) / best_us : 1);
    table_cell(table, "ok");
}

static void note_best(Table *table, const json_t *best, const json_t *results) {
    g_autofree char *label = tuning_label(best), *median = table_time(time_of(best));
    size_t first = 0;
    while (!isfinite(time_of(json_array_get(results, first))))
        first++;
    g_autofree char *reference = tuning_label(json_array_get(results, first));
    table_note(table, "Best: %s, at %s.", label, median);
    table_note(table, "Answers are compared with that of %s.%s", reference,
               json_get_string(json_array_get(results, first), "remark"));
}

json_t *tuning_results(const json_t *results, unsigned untried, bool on_cpu) {
    json_t *sorted = sort_by_time(results);
    const json_t *best = json_array_get(sorted, 0), *result;
    g_autofree double *times_us = g_new(double, json_array_size(sorted));
    Table *table = start_table(best);
    size_t i, working = 0;
    json_array_foreach (sorted, i, result) {
        add_row(table, result, i + 1, time_of(best));
        if (isfinite(time_of(result)))
            times_us[working++] = time_of(result);
    }
    if (working)
        note_best(table, best, results);
    if (untried)
        table_note(table, "The sweep stopped with %u variant%s not tried.", untried,
                   text_plural(untried));
    if (working && on_cpu)
        table_note(table, "These times are the CPU device's, not a GPU's, which may rank the "
                          "variants otherwise.");
    json_t *bundle = table_finish(table);
    PlotBars bars = {working, times_us, 0.5, (double)working + 0.5, true};
    if (working)
        bundle_add_picture(bundle, plot_bars(&(PlotStyle){.x = "rank", .y = "median, us"}, &bars));
    bundle_set_figures(bundle, "tune", sorted);
    return bundle;
}
