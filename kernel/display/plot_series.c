// Lines, curves and bars.
#include <glib.h>
#include <math.h>

#include "kernel/display/chart.h"

enum { DOT_SPACING = 8 }; // Points with this many pixels each are drawn as dots as well.

#define LINE_WIDTH 1.75

static ChartLayout empty_layout(const PlotStyle *style) {
    return (ChartLayout){.width = style->compact ? 400 : 560,
                         .height = style->compact ? 104 : 240,
                         .x = range_empty(),
                         .y = range_empty()};
}

// So that data at its bounds does not hide in an axis.
static Range padded(Range range, double share) {
    long double margin = range.low < range.high ? (range.high - range.low) * share : 0;
    return (Range){range.low - margin, range.high + margin};
}

static bool is_drawn(const PlotSeries *series, size_t i) {
    return isfinite(series->low[i]) && isfinite(series->high[i]);
}

// Joins the nearest ends of two bands, unless they overlap and touch already.
static void draw_join(const Chart *chart, const PlotSeries *series, size_t i, Colour colour) {
    double from = CLAMP(series->low[i], series->low[i - 1], series->high[i - 1]);
    double to = CLAMP(from, series->low[i], series->high[i]);
    canvas_stroke(chart->canvas, chart_x(chart, series->x[i - 1]), chart_y(chart, from),
                  chart_x(chart, series->x[i]), chart_y(chart, to), LINE_WIDTH, colour);
}

static void draw_band(const Chart *chart, const PlotSeries *series, size_t i, Colour colour) {
    double x = chart_x(chart, series->x[i]);
    double top = chart_y(chart, series->high[i]), bottom = chart_y(chart, series->low[i]);
    bool alone = (i == 0 || !is_drawn(series, i - 1)) &&
                 (i + 1 == series->count || !is_drawn(series, i + 1));
    int width = (int)((size_t)chart->area.width / series->count) + 1;
    if (bottom - top >= 1)
        canvas_fill(chart->canvas,
                    (Box){(int)lround(x) - width / 2, (int)lround(top), width,
                          (int)(lround(bottom) - lround(top)) + 1},
                    colour);
    else if (alone || width > DOT_SPACING)
        canvas_disc(chart->canvas, x, top, 2.5, colour);
}

static void draw_series(const Chart *chart, const PlotSeries *series, Colour colour) {
    for (size_t i = 0; i < series->count; i++) {
        if (!is_drawn(series, i))
            continue;
        if (i > 0 && is_drawn(series, i - 1))
            draw_join(chart, series, i, colour);
        draw_band(chart, series, i, colour);
    }
}

// A faint stripe behind the data, with a solid tab at its end.
static void draw_marks(const Chart *chart, const PlotSeries *series, bool tabs) {
    Box area = chart->area;
    for (size_t i = 0; series->marks && i < series->count; i++) {
        int x = (int)lround(chart_x(chart, series->x[i]));
        for (unsigned mark = PLOT_NEGATIVE_INFINITY; mark; mark >>= 1) {
            if (!(series->marks[i] & mark))
                continue;
            Colour colour = chart_mark_colour(mark);
            int y = mark == PLOT_NEGATIVE_INFINITY ? area.y + area.height - 5 : area.y;
            if (tabs)
                canvas_fill(chart->canvas, (Box){x - 2, y, 5, 5}, colour);
            else
                canvas_fill(chart->canvas, (Box){x, area.y, 1, area.height}, colour & 0xffffff80);
        }
    }
}

// Returns the marks that it has.
static unsigned measure_series(ChartLayout *layout, const PlotSeries *series) {
    unsigned marks = 0;
    for (size_t i = 0; i < series->count; i++) {
        range_include(&layout->x, series->x[i]);
        range_include(&layout->y, series->low[i]);
        range_include(&layout->y, series->high[i]);
        layout->whole_x &= series->x[i] == floor(series->x[i]);
        marks |= series->marks ? series->marks[i] : 0;
    }
    if (series->name)
        chart_plan_legend(layout, series->name);
    return marks;
}

Canvas *plot_lines(const PlotStyle *style, const PlotSeries *series, size_t count) {
    ChartLayout layout = empty_layout(style);
    unsigned marks = 0;
    layout.whole_x = true;
    for (size_t i = 0; i < count; i++)
        marks |= measure_series(&layout, &series[i]);
    chart_plan_marks(&layout, marks);
    layout.x = padded(layout.x, 0.012);
    layout.y = padded(layout.y, 0.05);

    Chart chart = chart_new(style, &layout);
    for (size_t i = 0; i < count; i++)
        draw_marks(&chart, &series[i], false);
    for (size_t i = 0; i < count; i++) {
        draw_series(&chart, &series[i], chart_series_colour(i));
        if (series[i].name)
            chart_legend(&chart, series[i].name, chart_series_colour(i));
    }
    for (size_t i = 0; i < count; i++)
        draw_marks(&chart, &series[i], true);
    chart_marks_legend(&chart, marks);
    return chart.canvas;
}

static bool has_place(const PlotCurves *curves, const PlotCurve *curve, size_t i) {
    return i < curve->count && isfinite(curve->x[i]) && isfinite(curve->y[i]) &&
           (!curves->log_x || curve->x[i] > 0) && (!curves->log_y || curve->y[i] > 0);
}

static Range padded_for(Range range, double share, bool is_log) {
    if (!is_log || range.low > range.high)
        return padded(range, share);
    long double factor = powl(range.high / range.low, share);
    return (Range){range.low / factor, range.high * factor};
}

static ChartLayout curves_layout(const PlotStyle *style, const PlotCurves *curves) {
    ChartLayout layout = empty_layout(style);
    layout.log_x = curves->log_x;
    layout.log_y = curves->log_y;
    layout.whole_x = true;
    for (const PlotCurve *curve = curves->at; curve < curves->at + curves->count; curve++) {
        for (size_t i = 0; i < curve->count; i++) {
            if (!has_place(curves, curve, i))
                continue;
            double x = curve->x[i];
            range_include(&layout.x, x);
            range_include(&layout.y, curve->y[i]);
            layout.whole_x &= x == floor(x) && (!curves->log_x || x == ldexp(1, ilogb(x)));
        }
        if (curve->name)
            chart_plan_legend(&layout, curve->name);
    }
    bool from_zero = curves->from_zero && !curves->log_y, is_above = layout.y.low >= 0;
    if (from_zero)
        range_include(&layout.y, 0);
    layout.x = padded_for(layout.x, 0.025, curves->log_x);
    layout.y = padded_for(layout.y, 0.05, curves->log_y);
    if (from_zero && is_above)
        layout.y = (Range){0, layout.y.high > 0 ? layout.y.high : 1};
    return layout;
}

// The more points a cloud has, the smaller and fainter they are, so that its density shows.
static void draw_curve(const Chart *chart, const PlotCurves *curves, const PlotCurve *curve,
                       Colour colour) {
    bool is_crowded = curve->count * DOT_SPACING > (size_t)chart->area.width;
    double radius = !is_crowded ? 3.5 : curve->count <= 500 ? 2.5 : 1.5;
    Colour marker = curves->scattered && is_crowded ? colour_faded(colour, 0.6) : colour;
    for (size_t i = 0; i < curve->count; i++) {
        if (!has_place(curves, curve, i))
            continue;
        double x = chart_x(chart, curve->x[i]), y = chart_y(chart, curve->y[i]);
        bool is_joined = !curves->scattered && has_place(curves, curve, i + 1);
        if (is_joined)
            canvas_stroke(chart->canvas, x, y, chart_x(chart, curve->x[i + 1]),
                          chart_y(chart, curve->y[i + 1]), LINE_WIDTH, colour);
        if (!is_joined || !is_crowded)
            canvas_disc(chart->canvas, x, y, radius, marker);
    }
}

Canvas *plot_curves(const PlotStyle *style, const PlotCurves *curves) {
    ChartLayout layout = curves_layout(style, curves);
    Chart chart = chart_new(style, &layout);
    for (size_t i = 0; i < curves->count; i++) {
        draw_curve(&chart, curves, &curves->at[i], chart_series_colour(i));
        if (curves->at[i].name)
            chart_legend(&chart, curves->at[i].name, chart_series_colour(i));
    }
    return chart.canvas;
}

// However short a bar is, it shows unless it is 0.
static void draw_bar(const Chart *chart, const PlotBars *bars, size_t i) {
    long double width = ((long double)bars->to - bars->from) / bars->count;
    int left = (int)lround(chart_x(chart, bars->from + width * i));
    int right = (int)lround(chart_x(chart, bars->from + width * (i + 1)));
    int base = chart->area.y + chart->area.height;
    int height = MAX(base - (int)lround(chart_y(chart, bars->heights[i])), 2);
    int gap = right - left > 3;
    canvas_fill(chart->canvas, (Box){left + gap, base - height, MAX(right - left - gap, 2), height},
                chart_series_colour(0));
}

Canvas *plot_bars(const PlotStyle *style, const PlotBars *bars) {
    ChartLayout layout = empty_layout(style);
    layout.x = padded((Range){bars->from, bars->to}, 0.012);
    layout.whole_x = bars->whole;
    layout.whole_y = true;
    layout.y = (Range){0, 0};
    for (size_t i = 0; i < bars->count; i++) {
        range_include(&layout.y, bars->heights[i]);
        layout.whole_y &= bars->heights[i] == floor(bars->heights[i]);
    }
    layout.y.high = layout.y.high > 0 ? layout.y.high * 1.05 : 1;

    Chart chart = chart_new(style, &layout);
    for (size_t i = 0; i < bars->count; i++)
        if (bars->heights[i] > 0)
            draw_bar(&chart, bars, i);
    return chart.canvas;
}
