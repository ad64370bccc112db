#include "kernel/display/tuning_picture.h"

#include <math.h>
#include <string.h>

#include "kernel/display/bundle.h"
#include "kernel/display/plot.h"
#include "kernel/display/table.h"
#include "kernel/display/tuning_rows.h"
#include "runtime/shared/json.h"

enum {
    MOST_BARS = 20,
    MOST_CURVES = 8,
    WIDE_RATIO = 10, // Values that span more than this get a logarithmic axis.
};

static void note_left_out(json_t *bundle, size_t shown, size_t all) {
    g_autofree char *caption =
        g_strdup_printf("The picture has the best %zu of %zu variants that work.", shown, all);
    if (shown < all)
        bundle_add_caption(bundle, caption);
}

// Bars

void tuning_picture_add_bars(json_t *bundle, const json_t *group) {
    size_t working = 0;
    while (tuning_works(json_array_get(group, working)))
        working++;
    size_t count = MIN(working, MOST_BARS);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    PlotBar bars[MOST_BARS];
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(group, i);
        char *label = tuning_label(row, NULL), *note = table_time(tuning_time_us(row));
        g_ptr_array_add(texts, label);
        g_ptr_array_add(texts, note);
        bars[i] = (PlotBar){.label = label, .value = tuning_time_us(row), .note = note};
    }
    bundle_add_picture(bundle, plot_labelled_bars(&(PlotStyle){.x = "median, µs"}, bars, count));
    note_left_out(bundle, count, working);
}

// Curves

typedef struct {
    char *label;
    double *values; // For each size; NaN is a gap.
    unsigned wins;
    double score; // The sum, over the sizes, of the best time as a share of its own.
} Curve;

static void clear_curve(void *data) {
    Curve *curve = data;
    g_free(curve->label);
    g_free(curve->values);
}

// Borrowed until the next call.
static Curve *curve_for(GArray *curves, const char *label, size_t sizes) {
    for (guint i = 0; i < curves->len; i++)
        if (g_str_equal(g_array_index(curves, Curve, i).label, label))
            return &g_array_index(curves, Curve, i);
    Curve curve = {.label = g_strdup(label), .values = g_new(double, sizes)};
    for (size_t i = 0; i < sizes; i++)
        curve.values[i] = NAN;
    g_array_append_val(curves, curve);
    return &g_array_index(curves, Curve, curves->len - 1);
}

// A variant that wins anywhere comes before one that is only good throughout.
static int by_merit(const void *left, const void *right) {
    const Curve *a = left, *b = right;
    if ((a->wins > 0) != (b->wins > 0))
        return a->wins > 0 ? -1 : 1;
    return (a->score < b->score) - (a->score > b->score);
}

// In the order of their numbers, so that a variant keeps its colour from run to run.
static int by_name(const void *left, const void *right) {
    const PlotCurve *a = left, *b = right;
    return strverscmp(a->name, b->name);
}

static GArray *gather_curves(const json_t *groups, const char *over, const RateKind *kind) {
    GArray *curves = g_array_new(false, false, sizeof(Curve));
    g_array_set_clear_func(curves, clear_curve);
    size_t size;
    const json_t *group, *row;
    json_array_foreach (groups, size, group) {
        for (size_t rank = 0; tuning_works(row = json_array_get(group, rank)); rank++) {
            g_autofree char *label = tuning_label(row, over);
            Curve *curve = curve_for(curves, label, json_array_size(groups));
            curve->values[size] = kind ? rate_figures_get(row, kind) : tuning_time_us(row);
            curve->wins += rank == 0;
            curve->score += tuning_time_us(json_array_get(group, 0)) / tuning_time_us(row);
        }
    }
    g_array_sort(curves, by_merit);
    return curves;
}

static bool is_wide(double least, double greatest) {
    return least > 0 && greatest > WIDE_RATIO * least;
}

void tuning_picture_add_curves(json_t *bundle, const json_t *groups, const char *over,
                               const RateKind *kind) {
    size_t count = json_array_size(groups);
    g_autofree double *sizes = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        sizes[i] = json_get_number(json_array_get(json_array_get(groups, i), 0), "size");
    g_autoptr(GArray) curves = gather_curves(groups, over, kind);
    PlotCurve shown[MOST_CURVES];
    PlotCurves plot = {.at = shown,
                       .count = MIN(curves->len, MOST_CURVES),
                       .log_x = is_wide(sizes[0], sizes[count - 1]),
                       .from_zero = true};
    for (size_t i = 0; i < plot.count; i++) {
        const Curve *curve = &g_array_index(curves, Curve, i);
        shown[i] = (PlotCurve){*curve->label ? curve->label : NULL, count, sizes, curve->values};
    }
    qsort(shown, plot.count, sizeof *shown, by_name); // A curve without a name is alone.
    plot.log_y = plot.log_x && !kind; // Times grow with the size, and rates level off.
    bundle_add_picture(
        bundle, plot_curves(&(PlotStyle){.x = over, .y = kind ? kind->unit : "median, µs"}, &plot));
    note_left_out(bundle, plot.count, curves->len);
}
