// Lines whose points may each stand for many values.
#include <glib.h>
#include <math.h>

#include "kernel/display/chart.h"

enum { DASH = 9, THINNEST_BAND = 6 };

static bool is_drawn(const PlotSeries *series, size_t i) {
    return isfinite(series->low[i]) && isfinite(series->high[i]);
}

// Where a point's band is on the canvas. One that is thinner than the line is a point of the line.
typedef struct {
    double x, top, bottom;
} Band;

static Band band_of(const Chart *chart, const PlotSeries *series, size_t i) {
    Band band = {chart_x(chart, series->x[i]), chart_y(chart, series->high[i]),
                 chart_y(chart, series->low[i])};
    if (band.bottom - band.top < THINNEST_BAND)
        band.top = band.bottom = (band.top + band.bottom) / 2;
    return band;
}

// Lines that lie on one another take turns, in dashes, so that each of them shows.
typedef struct {
    Colour colour, band_colour;
    int turn, turns;
} Pen;

static bool has_turn(Pen pen, double x) {
    return pen.turn == 0 || (int)(x / DASH) % pen.turns == pen.turn;
}

// Joins the nearest ends of two bands, unless they overlap and touch already.
static void draw_join(const Chart *chart, Band before, Band band, Pen pen) {
    double from = CLAMP(band.top, before.top, before.bottom);
    double to = CLAMP(from, band.top, band.bottom);
    if (from == to && band.top < band.bottom && before.top < before.bottom)
        return;
    int pieces = pen.turn ? (int)(band.x - before.x) + 1 : 1;
    double dx = (band.x - before.x) / pieces, dy = (to - from) / pieces;
    for (int i = 0; i < pieces; i++)
        if (has_turn(pen, before.x + i * dx))
            canvas_stroke(chart->canvas, before.x + i * dx, from + i * dy, before.x + (i + 1) * dx,
                          from + (i + 1) * dy, CHART_LINE_WIDTH, pen.colour);
}

static void draw_series(const Chart *chart, const PlotSeries *series, Pen pen) {
    for (size_t i = 0; i < series->count; i++) {
        if (!is_drawn(series, i))
            continue;
        Band band = band_of(chart, series, i), before = band_of(chart, series, i - (i > 0));
        double next_x = chart_x(chart, series->x[i + (i + 1 < series->count)]);
        bool follows = i > 0 && is_drawn(series, i - 1);
        bool is_alone = !follows && (i + 1 == series->count || !is_drawn(series, i + 1));
        double room = fmax(next_x - band.x, band.x - before.x);
        if (follows)
            draw_join(chart, before, band, pen);
        // A spike is as wide as the line. Translucent bands must not overlap, or they make stripes.
        double margin = pen.band_colour == pen.colour || before.top == before.bottom ? 0.5 : 0;
        if (band.top < band.bottom)
            canvas_bar(chart->canvas, (before.x + band.x) / 2 - margin, band.top,
                       (band.x + next_x) / 2 + margin, band.bottom, pen.band_colour);
        else if (is_alone || room >= CHART_DOT_SPACING)
            canvas_disc(chart->canvas, band.x, band.top, 2.75, pen.colour);
    }
}

static bool coincide(const Chart *chart, const PlotSeries *a, const PlotSeries *b) {
    size_t near = 0;
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        Band one = band_of(chart, a, i), other = band_of(chart, b, i);
        near +=
            fabs(one.x - other.x) + fabs(one.top - other.top) + fabs(one.bottom - other.bottom) < 2;
    }
    return 2 * near > a->count;
}

static Pen pen_of(const Chart *chart, const PlotSeries *series, size_t count, size_t index) {
    Colour colour = chart_series_colour(index);
    Pen pen = {colour, count > 1 ? colour_faded(colour, CHART_OVERLAID_OPACITY) : colour, 0, 1};
    for (size_t other = 0; other < count; other++) {
        bool is_same = other != index && coincide(chart, &series[index], &series[other]);
        pen.turn += is_same && other < index;
        pen.turns += is_same;
    }
    return pen;
}

static void draw_marks(const Chart *chart, const PlotSeries *series, bool tabs) {
    for (size_t i = 0; series->marks && i < series->count; i++)
        chart_mark(chart, chart_x(chart, series->x[i]), series->marks[i], tabs);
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
    ChartLayout layout = chart_layout(style);
    unsigned marks = 0;
    layout.whole_x = true;
    for (size_t i = 0; i < count; i++)
        marks |= measure_series(&layout, &series[i]);
    chart_plan_marks(&layout, marks);
    layout.x = range_padded(layout.x, 0.012);
    layout.y = range_padded(layout.y, 0.05);

    Chart chart = chart_new(style, &layout);
    for (size_t i = 0; i < count; i++)
        draw_marks(&chart, &series[i], false);
    for (size_t i = 0; i < count; i++) {
        draw_series(&chart, &series[i], pen_of(&chart, series, count, i));
        if (series[i].name)
            chart_legend(&chart, series[i].name, chart_series_colour(i));
    }
    for (size_t i = 0; i < count; i++)
        draw_marks(&chart, &series[i], true);
    chart_marks_legend(&chart, marks);
    return chart.canvas;
}
