#include "kernel/display/tuning.h"

#include <math.h>

#include "kernel/display/bundle.h"
#include "kernel/display/table.h"
#include "kernel/display/tuning_picture.h"
#include "kernel/display/tuning_rows.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

enum {
    BAR_CELLS = 24,
    // A sweep over sizes that has more rows than this lists only so many of each size's fastest,
    // and of its failures.
    MANY_ROWS = 48,
    FEW_ROWS = 3,
};

json_t *tuning_progress(const char *stage, unsigned done, unsigned total) {
    GString *text = g_string_new(NULL);
    for (unsigned cell = 0; cell < BAR_CELLS; cell++)
        g_string_append(text, cell < done * BAR_CELLS / total ? "█" : "░");
    g_string_append_printf(text, " %u/%u %s", done, total, stage);
    return bundle_new(g_string_free(text, false), NULL);
}

// The table

typedef struct {
    const Tuning *tuning;
    const json_t *groups; // From tuning_rank.
    const json_t *sample; // A row that works, and so has any rates; or NULL.
    Table *table;
} Report;

static bool has_rate(const Report *report, const RateKind *kind) {
    return json_object_get(report->sample, kind->key);
}

static bool has_peak(const Report *report, const RateKind *kind) {
    return json_object_get(report->sample, kind->share_key);
}

// A sweep over sizes alone has no variants to rank.
static bool has_ranks(const Report *report) {
    const json_t *params = json_object_get(json_array_get(report->tuning->results, 0), "params");
    return !report->tuning->over || json_object_size(params) > 1;
}

static const char *size_text(const Report *report, const json_t *row) {
    return json_get_string(json_object_get(row, "params"), report->tuning->over);
}

static Table *start_table(const Report *report) {
    const char *name;
    g_autoptr(GStrvBuilder) headings = g_strv_builder_new();
    if (has_ranks(report))
        g_strv_builder_add(headings, ">rank");
    const json_t *value, *first = json_array_get(report->tuning->results, 0);
    json_object_foreach (json_object_get(first, "params"), name, value)
        g_strv_builder_add(headings, name);
    g_strv_builder_add(headings, ">median");
    for (const RateKind *kind = rate_kinds; kind < rate_kinds + RATE_KINDS; kind++) {
        g_autofree char *heading = g_strconcat(">", kind->name, NULL);
        if (has_rate(report, kind))
            g_strv_builder_add(headings, heading);
        if (has_peak(report, kind))
            g_strv_builder_add(headings, ">of peak");
    }
    g_strv_builder_add(headings, ">noise");
    if (has_ranks(report))
        g_strv_builder_add(headings, ">of best");
    g_strv_builder_add(headings, "status");
    g_auto(GStrv) all = g_strv_builder_end(headings);
    return table_new((const char *const *)all);
}

// A variant that failed has NaN for each figure.
static void add_figure(Table *table, double value, int decimals, const char *unit) {
    if (isnan(value))
        table_cell(table, "-");
    else
        table_cell(table, "%.*f%s", decimals, value, unit);
}

static void add_rates(const Report *report, const json_t *row) {
    for (const RateKind *kind = rate_kinds; kind < rate_kinds + RATE_KINDS; kind++) {
        double rate = rate_figures_get(row, kind);
        int decimals = rate > 0 ? (int)CLAMP(2 - floor(log10(rate)), 0, 9) : 0; // For three digits.
        g_autofree char *unit = g_strconcat(" ", kind->unit, NULL);
        if (has_rate(report, kind))
            add_figure(report->table, rate, decimals, unit);
        if (has_peak(report, kind))
            add_figure(report->table, rate_figures_percent(row, kind), 1, "%");
    }
}

static void add_row(const Report *report, const json_t *group, size_t index) {
    Table *table = report->table;
    const json_t *row = json_array_get(group, index), *value;
    const char *name;
    bool works = tuning_works(row);
    if (has_ranks(report))
        add_figure(table, works ? (double)index + 1 : NAN, 0, "");
    json_object_foreach (json_object_get(row, "params"), name, value)
        table_cell(table, "%s", json_string_value(value));
    double time_us = tuning_time_us(row), best_us = tuning_time_us(json_array_get(group, 0));
    g_autofree char *median = works ? table_time(time_us) : g_strdup("-");
    table_cell(table, "%s", median);
    add_rates(report, row);
    add_figure(table, works ? 100 * json_get_number(row, "noise") : NAN, 1, "%");
    if (has_ranks(report))
        add_figure(table, works ? time_us / best_us : NAN, 2, "x");
    table_cell(table, "%s%s%s", json_get_string(row, "status"), works ? "" : ": ",
               json_get_string(row, "reason"));
}

static void add_rows(const Report *report) {
    bool is_cut = report->tuning->over && json_array_size(report->tuning->results) > MANY_ROWS;
    size_t i, hidden = 0, hidden_failures = 0;
    const json_t *group;
    json_array_foreach (report->groups, i, group) {
        for (size_t index = 0, failures = 0; index < json_array_size(group); index++) {
            bool works = tuning_works(json_array_get(group, index));
            bool is_hidden = is_cut && (works ? index : failures++) >= FEW_ROWS;
            hidden += is_hidden;
            hidden_failures += is_hidden && !works;
            if (!is_hidden)
                add_row(report, group, index);
        }
    }
    if (hidden)
        table_note(report->table,
                   "Not listed: %zu slower and %zu failed. The output's metadata has every row.",
                   hidden - hidden_failures, hidden_failures);
}

// The notes

static void note_best(const Report *report, const json_t *best) {
    const char *over = report->tuning->over;
    g_autofree char *label = tuning_label(best, over);
    g_autofree char *median = tuning_works(best) ? table_time(tuning_time_us(best)) : NULL;
    if (!over)
        table_note(report->table, "Best: %s, at %s.", label, median);
    else if (!median)
        table_note(report->table, "Nothing works at %s=%s.", over, size_text(report, best));
    else if (has_ranks(report))
        table_note(report->table, "Best at %s=%s: %s, at %s.", over, size_text(report, best), label,
                   median);
}

// Only a reference has a remark, and each size has its own.
static void note_references(const Report *report) {
    const char *over = report->tuning->over;
    g_autofree char *first = tuning_label(report->sample, over);
    if (!over)
        table_note(report->table, "Answers are compared with that of %s.%s", first,
                   json_get_string(report->sample, "remark"));
    else if (has_ranks(report))
        table_note(report->table,
                   "At each size, answers are compared with that of the first variant that works.");
    size_t i;
    const json_t *row;
    json_array_foreach (report->tuning->results, i, row) {
        g_autofree char *label = tuning_label(row, NULL);
        if (over && *json_get_string(row, "remark"))
            table_note(report->table, "%s:%s", label, json_get_string(row, "remark"));
    }
}

// Variants may differ in their arithmetic.
static void note_peaks(const Report *report, const RateKind *kind) {
    g_autofree char *name = rate_figures_peak_name(report->sample, kind);
    bool is_common = true;
    size_t i;
    const json_t *row;
    json_array_foreach (report->tuning->results, i, row) {
        g_autofree char *own = rate_figures_peak_name(row, kind);
        is_common &= !json_object_get(row, kind->share_key) || g_str_equal(own, name);
    }
    table_note(report->table, "The share after %s is of this device's %s.", kind->unit,
               is_common ? name : "peak for each variant's kind of arithmetic");
}

static void note_findings(const Report *report) {
    size_t i;
    const json_t *group;
    json_array_foreach (report->groups, i, group)
        note_best(report, json_array_get(group, 0));
    note_references(report);
    for (const RateKind *kind = rate_kinds; kind < rate_kinds + RATE_KINDS; kind++)
        if (has_peak(report, kind))
            note_peaks(report, kind);
}

static json_t *render_table(Report *report) {
    const Tuning *tuning = report->tuning;
    report->table = start_table(report);
    add_rows(report);
    if (report->sample)
        note_findings(report);
    if (tuning->untried)
        table_note(report->table, "The sweep stopped with %u variant%s not tried.", tuning->untried,
                   text_plural(tuning->untried));
    if (report->sample && tuning->on_cpu)
        table_note(report->table, "These times are the CPU device's, not a GPU's, which may rank "
                                  "the variants otherwise.");
    json_t *bundle = table_finish(report->table), *rows = json_array(), *group;
    size_t i;
    json_array_foreach (report->groups, i, group)
        json_array_extend(rows, group);
    bundle_set_figures(bundle, "tune", rows);
    return bundle;
}

// The whole

static const json_t *first_working(const json_t *rows) {
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row)
        if (tuning_works(row))
            return row;
    return NULL;
}

void tuning_show(const Frontend *frontend, const Tuning *tuning) {
    json_auto_t *groups = tuning_rank(tuning->results);
    Report report = {tuning, groups, first_working(tuning->results), NULL};
    json_t *bundle = render_table(&report);
    const RateKind *bytes = &rate_kinds[0], *flops = &rate_kinds[1];
    const RateKind *first = has_rate(&report, bytes)   ? bytes
                            : has_rate(&report, flops) ? flops
                                                       : NULL;
    if (report.sample && tuning->over)
        tuning_picture_add_curves(bundle, groups, tuning->over, first);
    else if (report.sample)
        tuning_picture_add_bars(bundle, json_array_get(groups, 0));
    frontend_display(frontend, bundle);
    if (tuning->over && first == bytes &&
        has_rate(&report, flops)) { // An output holds one picture.
        bundle = bundle_new(g_strdup_printf("%s against %s", flops->unit, tuning->over), NULL);
        tuning_picture_add_curves(bundle, groups, tuning->over, flops);
        frontend_display(frontend, bundle);
    }
}
