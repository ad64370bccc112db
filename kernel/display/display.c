#include "kernel/display/display.h"

#include <glib.h>
#include <math.h>

#include "kernel/display/array_picture.h"
#include "kernel/display/array_text.h"
#include "kernel/display/bundle.h"
#include "kernel/display/plot.h"
#include "kernel/display/rate_figures.h"
#include "kernel/display/timeline_bundle.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

// Timings

enum { LABEL_LIMIT = 200 };

static void append_number(GString *text, double value, const char *unit) {
    g_string_append_printf(text, value < 1e3 ? "%.4g %s" : "%.0f %s", value, unit);
}

static void append_time(GString *text, double time_us) {
    if (time_us < 1e3)
        append_number(text, time_us, "µs");
    else
        append_number(text, time_us / (time_us < 1e6 ? 1e3 : 1e6), time_us < 1e6 ? "ms" : "s");
}

static void append_times(GString *text, const Measurement *figures, bool is_warm) {
    int runs = (int)figures->runs;
    g_string_append(text, "median ");
    append_time(text, figures->median_us);
    g_string_append(text, ", minimum ");
    append_time(text, figures->min_us);
    if (runs > 1)
        g_string_append_printf(text, ", noise %.2f%%", 100 * figures->noise);
    else
        g_string_append(text, ", noise unknown");
    g_string_append_printf(text, ", %d run%s", runs, text_plural((uint64_t)runs));
    if (!figures->on_cpu)
        g_string_append(text, is_warm ? ", L2 warm" : ", L2 flushed");
}

static void append_rate(GString *text, const json_t *data, const RateKind *kind) {
    double rate = rate_figures_get(data, kind), percent = rate_figures_percent(data, kind);
    if (isnan(rate))
        return;
    g_string_append_c(text, '\n');
    append_number(text, rate, kind->unit);
    g_autofree char *peak = rate_figures_peak_name(data, kind);
    if (percent > 0)
        g_string_append_printf(text, ", %.1f%% of this device's %s (%.0f %s)", percent, peak,
                               100 * rate / percent, kind->unit);
}

// A loop's variable may hold anything, such as a long vector.
static void append_label(GString *text, json_t *data, const char *whole) {
    g_autofree char *valid = g_utf8_make_valid(whole, -1);
    g_autofree char *start = g_utf8_substring(valid, 0, MIN(g_utf8_strlen(valid, -1), LABEL_LIMIT));
    g_string_append_printf(text, "%s%s", start, g_str_equal(start, valid) ? "" : "...");
    json_object_set_new(data, "label", json_text(text->str));
    g_string_append(text, ": ");
}

static void append_names(GString *text, const char *before, const char *const *names,
                         size_t count) {
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s%s", i ? ", " : before,
                               *names[i] ? names[i] : "the enclosing block's variables",
                               i + 1 == count ? "." : "");
}

static json_t *render_timings(const Timings *timings) {
    const Measurement *figures = &timings->times;
    GString *text = g_string_new(NULL);
    json_t *data = json_pack("{s:f, s:f, s:f, s:i}", "median_us", figures->median_us, "min_us",
                             figures->min_us, "noise", figures->noise, "runs", (int)figures->runs);
    rate_figures_add(data, &timings->rates, figures->median_us);
    if (timings->label)
        append_label(text, data, timings->label);
    append_times(text, figures, timings->is_warm);
    for (int kind = 0; kind < RATE_KINDS; kind++)
        append_rate(text, data, &rate_kinds[kind]);
    if (figures->includes_host)
        g_string_append(text, "\nThe host's time is included, since the work could not all be "
                              "queued ahead: the code waits for the device, or runs on the host.");
    append_names(text, "\nNot put back, and so changed by every run: ", timings->stayed.at,
                 timings->stayed.count);
    append_names(text, "\nNot put back, if the code wrote to it: the host memory behind ",
                 timings->pointers.at, timings->pointers.count);
    if (figures->on_cpu)
        g_string_append(text, "\nTimed on the CPU device: these times are not a GPU's.");
    json_t *bundle = bundle_new(g_string_free(text, false), NULL);
    bundle_set_figures(bundle, "timeit", data);
    return bundle;
}

// Arrays

static json_t *render_differences(const Differences *differences) {
    json_t *bundle = bundle_new(g_strdup(differences->title), NULL);
    size_t count = differences->shares.count, columns = differences->columns;
    if (columns == 0 || count < columns)
        return bundle;
    g_autofree double *percents = g_new(double, count);
    for (size_t cell = 0; cell < count; cell++) {
        double share = differences->shares.at[cell];
        percents[cell] = share > 0 ? 100 * share : NAN; // So a single one stands out.
    }
    PlotMap map = {
        .grid = {count / columns, columns, differences->height, differences->width},
        .values = percents,
        .scale_top = 100,
    };
    bundle_add_picture(bundle,
                       plot_map(&(PlotStyle){.x = "column", .y = "row", .compact = true}, &map));
    return bundle;
}

static json_t *render_arrays(const Preview *previews, size_t count) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *own = array_text(&previews[i]);
        g_string_append_printf(text, "%s%s", i ? "\n\n" : "", own);
    }
    g_autofree char *sample = array_picture_sample(previews, count);
    if (sample)
        g_string_append_printf(text, "\n%s", sample);
    json_t *bundle = bundle_new(g_string_free(text, false), NULL);
    json_int_t bytes = count ? (json_int_t)previews->bytes_to_host : 0;
    bundle_set_figures(bundle, "preview", json_pack("{s:I}", "bytes_to_host", bytes));
    Canvas *canvas = array_picture(previews, count);
    if (!canvas)
        return bundle;
    bundle_add_picture(bundle, canvas);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *caption = array_picture_caption(&previews[i], count > 1);
        if (*caption)
            bundle_add_caption(bundle, caption);
    }
    return bundle;
}

json_t *display_render(const Ask *ask) {
    switch (ask->kind) {
    case ASK_SHOW_TIMINGS:
        return render_timings(&ask->show.timings);
    case ASK_SHOW_DIFFERENCES:
        return render_differences(&ask->show.differences);
    case ASK_SHOW_TIMELINE:
        return timeline_render(&ask->show.timeline);
    case ASK_SHOW_PREVIEW:
        return render_arrays(ask->show.previews.at, ask->show.previews.count);
    default:
        return bundle_new(g_strdup(ask->show.text), NULL);
    }
}
