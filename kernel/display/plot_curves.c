// Curves with markers, and clouds of points.
#include <glib.h>
#include <math.h>

#include "kernel/display/chart.h"

static bool has_place(const PlotCurves *curves, const PlotCurve *curve, size_t i) {
    return i < curve->count && isfinite(curve->x[i]) && isfinite(curve->y[i]) &&
           (!curves->log_x || curve->x[i] > 0) && (!curves->log_y || curve->y[i] > 0);
}

static Range padded_for(Range range, double share, bool is_log) {
    if (!is_log || range.low > range.high)
        return range_padded(range, share);
    long double factor = powl(range.high / range.low, share);
    return (Range){range.low / factor, range.high * factor};
}

static ChartLayout curves_layout(const PlotStyle *style, const PlotCurves *curves) {
    ChartLayout layout = chart_layout(style);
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
    bool is_crowded = curve->count * CHART_DOT_SPACING > (size_t)chart->area.width;
    double radius = !is_crowded ? 3.5 : curve->count <= 500 ? 2.5 : 1.5;
    Colour marker = curves->scattered && is_crowded ? colour_faded(colour, 0.6) : colour;
    for (size_t i = 0; i < curve->count; i++) {
        if (!has_place(curves, curve, i))
            continue;
        double x = chart_x(chart, curve->x[i]), y = chart_y(chart, curve->y[i]);
        bool is_joined = !curves->scattered && has_place(curves, curve, i + 1);
        if (is_joined)
            canvas_stroke(chart->canvas, x, y, chart_x(chart, curve->x[i + 1]),
                          chart_y(chart, curve->y[i + 1]), CHART_LINE_WIDTH, colour);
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
