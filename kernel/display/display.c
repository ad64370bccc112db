#include "kernel/display/display.h"

#include <glib.h>
#include <math.h>

#include "kernel/display/array_picture.h"
#include "kernel/display/array_text.h"
#include "kernel/display/bundle.h"
#include "kernel/display/launches.h"
#include "kernel/display/plot.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

// Timings. The figures of %timeit, from what runtime/worker/measure/timeit.c sends.

static const struct {
    const char *amount, *peak, *unit, *peak_name;
} rates[] = {
    {"bytes", "peak_bytes", "GB/s", "peak memory bandwidth"},
    {"flops", "peak_flops", "GFLOP/s", "FP32 peak without tensor cores"},
};

static void append_number(GString *text, double value, const char *unit) {
    g_string_append_printf(text, value < 1e3 ? "%.4g %s" : "%.0f %s", value, unit);
}

static void append_time(GString *text, double time_us) {
    if (time_us < 1e3)
        append_number(text, time_us, "µs");
    else
        append_number(text, time_us / (time_us < 1e6 ? 1e3 : 1e6), time_us < 1e6 ? "ms" : "s");
}

static void append_times(GString *text, const json_t *figures) {
    int runs = (int)json_get_int(figures, "runs");
    g_string_append(text, "median ");
    append_time(text, json_get_number(figures, "median_us"));
    g_string_append(text, ", minimum ");
    append_time(text, json_get_number(figures, "min_us"));
    if (runs > 1)
        g_string_append_printf(text, ", noise %.2f%%", 100 * json_get_number(figures, "noise"));
    else
        g_string_append(text, ", noise unknown");
    g_string_append_printf(text, ", %d run%s", runs, text_plural((uint64_t)runs));
    if (!json_get_bool(figures, "on_cpu"))
        g_string_append(text, json_get_bool(figures, "warm") ? ", L2 warm" : ", L2 flushed");
}

static void append_rates(GString *text, const json_t *figures) {
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
        double amount = json_get_number(figures, rates[i].amount);
        double peak = json_get_number(figures, rates[i].peak) / 1e9;
        if (amount <= 0)
            continue;
        double rate = amount / json_get_number(figures, "median_us") / 1e3;
        g_string_append_c(text, '\n');
        append_number(text, rate, rates[i].unit);
        if (peak > 0)
            g_string_append_printf(text, ", %.1f%% of this device's %s (%.0f %s)",
                                   100 * rate / peak, rates[i].peak_name, peak, rates[i].unit);
    }
}

static void append_names(GString *text, const char *before, const json_t *names) {
    size_t i;
    const json_t *name;
    json_array_foreach (names, i, name)
        g_string_append_printf(text, "%s%s%s", i ? ", " : before,
                               json_string_length(name) ? json_string_value(name)
                                                        : "the enclosing block's variables",
                               i + 1 == json_array_size(names) ? "." : "");
}

// A new bundle, which has the main figures as metadata.icuda.timeit.
static json_t *timeit_render(const json_t *figures) {
    GString *text = g_string_new(NULL);
    append_times(text, figures);
    append_rates(text, figures);
    if (json_get_bool(figures, "includes_host"))
        g_string_append(text, "\nThe host's time is included, since the work could not all be "
                              "queued ahead: the code waits for the device, or runs on the host.");
    append_names(
        text, "\nNot put back, and so changed by every run: ", json_object_get(figures, "stayed"));
    append_names(text, "\nNot put back, if the code wrote to it: the host memory behind ",
                 json_object_get(figures, "pointers"));
    if (json_get_bool(figures, "on_cpu"))
        g_string_append(text, "\nTimed on the CPU device: these times are not a GPU's.");
    json_t *bundle = bundle_new(g_string_free(text, false), NULL);
    static const char *const published[] = {"median_us", "min_us", "noise", "runs"};
    json_t *own = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(published); i++)
        json_object_set(own, published[i], json_object_get(figures, published[i]));
    bundle_set_figures(bundle, "timeit", own);
    return bundle;
}

// Differences. The picture of where two arrays differ.

// For {"text", "height", "width", "columns", "shares": [...]}: the share of each cell's elements
// that differ, row by row. Gives a bundle.
static json_t *difference_map_render(const json_t *message) {
    json_t *bundle = bundle_new(g_strdup(json_get_string(message, "text")), NULL);
    const json_t *shares = json_object_get(message, "shares");
    size_t count = json_array_size(shares), columns = (size_t)json_get_int(message, "columns");
    if (columns == 0 || count < columns)
        return bundle;
    g_autofree double *percents = g_new(double, count);
    for (size_t cell = 0; cell < count; cell++) {
        double share = json_number_value(json_array_get(shares, cell));
        percents[cell] = share > 0 ? 100 * share : NAN; // So a single one stands out.
    }
    PlotMap map = {
        .grid = {count / columns, columns, (uint64_t)json_get_int(message, "height"),
                 (uint64_t)json_get_int(message, "width")},
        .values = percents,
        .scale_top = 100,
    };
    bundle_add_picture(bundle,
                       plot_map(&(PlotStyle){.x = "column", .y = "row", .compact = true}, &map));
    return bundle;
}

// The rest

static json_t *render_array(const json_t *preview) {
    json_t *bundle = bundle_new(array_text(preview), NULL);
    json_int_t bytes = json_get_int(preview, "bytes_to_host");
    bundle_set_figures(bundle, "preview", json_pack("{s:I}", "bytes_to_host", bytes));
    Canvas *canvas = array_picture(preview);
    if (!canvas)
        return bundle;
    bundle_add_picture(bundle, canvas);
    g_autofree char *caption = array_picture_caption(preview);
    if (*caption)
        bundle_add_caption(bundle, caption);
    return bundle;
}

static const struct {
    const char *kind;
    json_t *(*render)(const json_t *message);
} renderers[] = {
    {"array", render_array},
    {"differences", difference_map_render},
    {"launches", launches_render},
    {"timeit", timeit_render},
};

json_t *display_render(const json_t *message) {
    for (size_t i = 0; i < G_N_ELEMENTS(renderers); i++)
        if (g_str_equal(json_get_string(message, "kind"), renderers[i].kind))
            return renderers[i].render(message);
    return bundle_new(g_strdup(json_get_string(message, "text")), NULL);
}
