#include "kernel/display/timeline_picture.h"

#include <math.h>

#include "kernel/display/chart.h"
#include "kernel/display/timeline_text.h"

enum { WIDTH = 640, ROW = 24, BAR = 16, GAP = 6, WIDEST_LANE = 220, WIDEST_ENTRY = 260 };

// An entry of the legend.
typedef struct {
    const char *label;
    bool is_kernel;
    double time_us;
} Series;

static int index_of(const GArray *all, const char *label) {
    for (guint i = 0; i < all->len; i++)
        if (g_array_index(all, Series, i).label == label)
            return (int)i;
    return -1;
}

static int in_legend_order(const void *left, const void *right) {
    const Series *a = left, *b = right;
    if (a->is_kernel != b->is_kernel || !a->is_kernel)
        return a->is_kernel - b->is_kernel;
    return (a->time_us < b->time_us) - (a->time_us > b->time_us);
}

// Copies and fills, and then the kernels that took longest. Those past the palette share one entry.
static GArray *list_series(const Timeline *timeline) {
    GArray *all = g_array_new(false, false, sizeof(Series));
    LIST_EACH (TimelineSpan, span, timeline->spans) {
        Series series = {timeline_span_label(span), span->kind <= SPAN_GRAPH, 0};
        if (index_of(all, series.label) < 0)
            g_array_append_val(all, series);
        g_array_index(all, Series, index_of(all, series.label)).time_us += span->time.duration_us;
    }
    g_array_sort(all, in_legend_order);
    if (all->len > CHART_SERIES) {
        g_array_set_size(all, CHART_SERIES);
        g_array_append_vals(all, &(Series){.label = "other kernels"}, 1);
    }
    return all;
}

static Colour colour_of(int series) {
    return series >= 0 && series < CHART_SERIES ? chart_series_colour((size_t)series) : CHART_INK;
}

// The shortest span still shows, and a wide one leaves a gap before the next.
static void draw_span(const Chart *chart, const TimelineSpan *span, double unit_us, Colour colour) {
    int left = (int)lround(chart_x(chart, span->time.start_us / unit_us));
    int width = (int)lround(chart_x(chart, interval_end_us(span->time) / unit_us)) - left;
    int top = chart->area.y + span->lane * ROW + (ROW - BAR) / 2;
    canvas_fill(chart->canvas, (Box){left, top, width > 3 ? width - 1 : MAX(width, 1), BAR},
                colour);
}

static void draw_lane_label(const Chart *chart, int lane, const char *label) {
    g_autofree char *text = font_shorten(label, WIDEST_LANE);
    font_draw(chart->canvas, chart->area.x - GAP - font_width(text),
              chart->area.y + lane * ROW + (ROW - FONT_HEIGHT) / 2, text, CHART_INK);
}

Canvas *timeline_picture(const Timeline *timeline, double span_us) {
    static const char *const titles[] = {"time (µs)", "time (ms)", "time (s)"};
    int scale = (span_us >= 1e3) + (span_us >= 1e6);
    double unit_us = pow(1e3, scale);
    int lanes = (int)MIN(timeline->lanes.count, TIMELINE_DRAWN_LANES);
    g_autoptr(GPtrArray) labels = timeline_lane_labels(timeline);
    g_autoptr(GArray) series = list_series(timeline);
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);

    ChartLayout layout = {.width = WIDTH, .height = lanes * ROW, .rows = true};
    range_include(&layout.x, span_us / unit_us);
    for (int lane = 0; lane < lanes; lane++)
        layout.left = MAX(layout.left, MIN(font_width(labels->pdata[lane]), WIDEST_LANE) + GAP + 2);
    ARRAY_EACH (const Series, each, series) {
        char *entry = font_shorten(each->label, WIDEST_ENTRY);
        chart_plan_legend(&layout, entry);
        g_ptr_array_add(entries, entry);
    }

    Chart chart = chart_new(&(PlotStyle){.x = titles[scale]}, &layout);
    for (guint i = 0; i < entries->len; i++)
        chart_legend(&chart, entries->pdata[i], colour_of((int)i));
    for (int lane = 0; lane < lanes; lane++)
        draw_lane_label(&chart, lane, labels->pdata[lane]);
    LIST_EACH (TimelineSpan, span, timeline->spans)
        if (span->lane < lanes)
            draw_span(&chart, span, unit_us,
                      colour_of(index_of(series, timeline_span_label(span))));
    return chart.canvas;
}
