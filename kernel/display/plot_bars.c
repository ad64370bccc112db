// Upright bars, and histograms.
#include <glib.h>
#include <math.h>

#include "kernel/display/chart.h"

static unsigned mark_of(double value) {
    if (isfinite(value))
        return 0;
    return isnan(value) ? PLOT_NAN : value > 0 ? PLOT_POSITIVE_INFINITY : PLOT_NEGATIVE_INFINITY;
}

// However short a bar is, it shows unless it is 0.
static void draw_bar(const Chart *chart, const PlotBarSets *sets, size_t set, size_t i) {
    const PlotBars *bars = &sets->at[set];
    long double each = ((long double)bars->to - bars->from) / bars->count;
    double left = chart_x(chart, bars->from + each * i);
    double room = chart_x(chart, bars->from + each * (i + 1)) - left;
    double width = sets->side_by_side ? 0.8 * room / (double)sets->count : fmax(room - 1, 2);
    double x = left + room / 2;
    if (sets->side_by_side)
        x += width * ((double)set - (double)(sets->count - 1) / 2);
    double height = bars->heights[i], base = chart_y(chart, 0) + 0.5;
    Colour colour = chart_series_colour(set);
    if (!sets->side_by_side && sets->count > 1)
        colour = colour_faded(colour, CHART_OVERLAID_OPACITY);
    chart_mark(chart, x, mark_of(height), false);
    chart_mark(chart, x, mark_of(height), true);
    if (!isfinite(height) || height == 0)
        return;
    double top = height > 0 ? fmin(chart_y(chart, height), base - 2) : base;
    double bottom = height > 0 ? base : fmax(chart_y(chart, height), base + 2);
    canvas_bar(chart->canvas, x - width / 2, top, x + width / 2, bottom, colour);
}

Canvas *plot_bar_sets(const PlotStyle *style, const PlotBarSets *sets) {
    ChartLayout layout = chart_layout(style);
    layout.y = (Range){0, 0};
    layout.whole_x = layout.whole_y = true;
    unsigned marks = 0;
    for (size_t set = 0; set < sets->count; set++) {
        const PlotBars *bars = &sets->at[set];
        range_include(&layout.x, bars->from);
        range_include(&layout.x, bars->to);
        layout.whole_x &= bars->whole;
        for (size_t i = 0; i < bars->count; i++) {
            range_include(&layout.y, bars->heights[i]);
            layout.whole_y &= !(bars->heights[i] > floor(bars->heights[i]));
            marks |= mark_of(bars->heights[i]);
        }
        if (sets->names[set])
            chart_plan_legend(&layout, sets->names[set]);
    }
    chart_plan_marks(&layout, marks);
    layout.x = range_padded(layout.x, 0.012);
    layout.y =
        (Range){layout.y.low * 1.05, layout.y.low < layout.y.high ? layout.y.high * 1.05 : 1};

    Chart chart = chart_new(style, &layout);
    for (size_t set = 0; set < sets->count; set++) {
        for (size_t i = 0; i < sets->at[set].count; i++)
            draw_bar(&chart, sets, set, i);
        if (sets->names[set])
            chart_legend(&chart, sets->names[set], chart_series_colour(set));
    }
    chart_marks_legend(&chart, marks);
    return chart.canvas;
}
