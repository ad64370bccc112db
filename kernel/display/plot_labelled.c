// Bars that each have a label.
#include <glib.h>
#include <math.h>

#include "kernel/display/chart.h"

enum { ROW = 22, BAR = 16, GAP = 7, WIDEST_LABEL = 400, WIDEST_NOTE = 200, WIDTH = 420 };

static void draw_row(const Chart *chart, const PlotBar *bar, int top) {
    int text_top = top + (ROW - FONT_HEIGHT) / 2;
    g_autofree char *label = font_shorten(bar->label, WIDEST_LABEL);
    font_draw(chart->canvas, chart->area.x - 1 - GAP - font_width(label), text_top, label,
              CHART_INK);
    int zero = (int)lround(chart_x(chart, 0));
    int end = isfinite(bar->value) ? (int)lround(chart_x(chart, bar->value)) : zero;
    if (isfinite(bar->value) && bar->value != 0)
        canvas_fill(chart->canvas,
                    (Box){MIN(zero, end), top + (ROW - BAR) / 2, abs(end - zero) + 1, BAR},
                    chart_series_colour(bar->series));
    g_autofree char *note = font_shorten(bar->note ? bar->note : "", WIDEST_NOTE);
    font_draw(chart->canvas, MAX(zero, end) + GAP, text_top, note, CHART_INK);
}

Canvas *plot_labelled_bars(const PlotStyle *style, const PlotBar *bars, size_t count) {
    ChartLayout layout = {.width = WIDTH, .height = (int)count * ROW, .rows = true};
    for (size_t i = 0; i < count; i++) {
        range_include(&layout.x, bars[i].value);
        layout.left = MAX(layout.left, MIN(font_width(bars[i].label), WIDEST_LABEL) + GAP + 2);
        if (bars[i].note)
            layout.right = MAX(layout.right, MIN(font_width(bars[i].note), WIDEST_NOTE) + GAP + 2);
    }
    if (layout.x.low == layout.x.high)
        layout.x.high = 1;
    Chart chart = chart_new(style, &layout);
    for (size_t i = 0; i < count; i++)
        draw_row(&chart, &bars[i], chart.area.y + (int)i * ROW);
    return chart.canvas;
}
