#include "kernel/display/chart.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/display/canvas.h"

// Axes

Range range_empty(void) {
    return (Range){INFINITY, -INFINITY};
}

void range_include(Range *range, double value) {
    if (isfinite(value))
        *range = (Range){MIN(range->low, value), MAX(range->high, value)};
}

Range range_padded(Range range, double share) {
    long double margin = range.low < range.high ? (range.high - range.low) * share : 0;
    return (Range){range.low - margin, range.high + margin};
}

static Range with_extent(Range range) {
    if (range.low > range.high)
        return (Range){0, 1};
    if (range.low < range.high)
        return range;
    long double margin = range.low == 0 ? 1 : fabsl(range.low) / 2;
    return (Range){range.low - margin, range.high + margin};
}

static int exponent_of(long double value) {
    return (int)floorl(log10l(value) + 1e-9L);
}

static long double round_step(long double least) {
    long double power = powl(10, exponent_of(least)), ratio = least / power - 1e-9L;
    return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

static void write_label(char *label, size_t size, long double value, Range range,
                        long double step) {
    int largest = exponent_of(fmaxl(fabsl(range.low), fabsl(range.high)));
    int finest = exponent_of(step);
    if (value == 0) {
        g_strlcpy(label, "0", size);
    } else if (largest >= -4 && (largest < 7 || finest < 4)) {
        g_snprintf(label, size, "%.*Lf", MAX(-finest, 0), value);
    } else {
        g_snprintf(label, size, "%.*Le", MAX(exponent_of(fabsl(value)) - finest, 0), value);
        char *exponent = strchr(label, 'e') + 1;
        g_snprintf(exponent, size - (size_t)(exponent - label), "%ld", strtol(exponent, NULL, 10));
    }
}

Axis axis_over(Range range, int steps, bool whole) {
    Axis axis = {.range = with_extent(range)};
    long double step = round_step((axis.range.high - axis.range.low) / MAX(steps, 1));
    step = whole ? fmaxl(step, 1) : step;
    // The slack keeps the tick of a bound that is round but for a float's error.
    long double first = ceill(axis.range.low / step - 1e-4L);
    long double last = floorl(axis.range.high / step + 1e-4L);
    for (; axis.count < AXIS_TICK_LIMIT && axis.count <= last - first; axis.count++) {
        long double value = axis.ticks[axis.count].value = (first + axis.count) * step;
        write_label(axis.ticks[axis.count].label, sizeof axis.ticks->label, value, axis.range,
                    step);
    }
    return axis.count < 2 && steps < 8 ? axis_over(range, steps + 1, whole) : axis;
}

static void add_log_tick(Axis *axis, long double value, bool binary) {
    if (value < axis->range.low * (1 - 1e-6L) || value > axis->range.high * (1 + 1e-6L) ||
        axis->count == AXIS_TICK_LIMIT)
        return;
    axis->ticks[axis->count].value = value;
    char *label = axis->ticks[axis->count++].label;
    int prefix = binary && value >= 1 << 14 ? MIN(ilogbl(value) / 10, 4) : 0;
    if (binary)
        g_snprintf(label, sizeof axis->ticks->label, "%.6Lg%s", ldexpl(value, -10 * prefix),
                   (const char *[]){"", "Ki", "Mi", "Gi", "Ti"}[prefix]);
    else
        write_label(label, sizeof axis->ticks->label, value,
                    (Range){0, axis->range.low < 1e-4L ? 1e-5L : axis->range.high}, value);
}

Axis axis_log_over(Range range, int steps, bool binary) {
    if (range.low > range.high || range.low <= 0)
        range = (Range){range.high > 0 ? range.high / 1000 : 1, range.high > 0 ? range.high : 10};
    Axis axis = {.range = with_extent(range)};
    long double base = binary ? 2 : 10;
    long double low = logl(axis.range.low) / logl(base), high = logl(axis.range.high) / logl(base);
    int stride = (int)ceill((high - low) / MAX(steps, 1) + 1e-9L);
    bool between = !binary && high - low <= fmin(steps / 2.5, 3.5);
    for (int power = (int)floorl(low / stride) * stride; power <= high + 1; power += stride)
        for (int i = 0; i < (between ? 3 : 1); i++)
            add_log_tick(&axis, (int[]){1, 2, 5}[i] * powl(base, power), binary);
    if (axis.count < 2 && stride == 1)
        axis = axis_over(range, steps, binary);
    axis.is_log = true;
    return axis;
}

double axis_fraction(const Axis *axis, long double value) {
    if (axis->is_log)
        return (double)(logl(value / axis->range.low) / logl(axis->range.high / axis->range.low));
    return (double)((value - axis->range.low) / (axis->range.high - axis->range.low));
}

int axis_label_width(const Axis *axis) {
    int width = 0;
    for (int i = 0; i < axis->count; i++)
        width = MAX(width, font_width(axis->ticks[i].label));
    return width;
}

// Charts

enum { TICK = 3, GAP = 4, LINE = FONT_HEIGHT + 8, STEP_X = 56, STEP_Y = 26 };
enum { LEGEND_TOP = 10, LEGEND_GAP = 14, LEGEND_WRAP = 560 };

Colour chart_series_colour(size_t index) {
    static const Colour colours[CHART_SERIES] = {0x2b87dbff, 0xe8861aff, 0x2fa35cff, 0x9a6fd6ff,
                                                 0xd9587cff, 0x1aa9b8ff, 0xa3a61cff, 0xa8794fff};
    return colours[index % CHART_SERIES];
}

static const struct {
    unsigned mark;
    const char *name;
    Colour colour;
} mark_kinds[] = {
    {PLOT_NAN, "NaN", 0xff1fc8ff},
    {PLOT_POSITIVE_INFINITY, "+inf", 0xff2020ff},
    {PLOT_NEGATIVE_INFINITY, "-inf", 0x00d5e8ff},
};

ChartLayout chart_layout(const PlotStyle *style) {
    return (ChartLayout){.width = style->compact ? 400 : 560,
                         .height = style->compact ? 104 : 240,
                         .x = range_empty(),
                         .y = range_empty()};
}

double chart_x(const Chart *chart, long double value) {
    return chart->area.x + axis_fraction(&chart->x, value) * (chart->area.width - 1);
}

double chart_y(const Chart *chart, long double value) {
    double fraction = axis_fraction(&chart->y, value);
    return chart->area.y + (chart->downwards ? fraction : 1 - fraction) * (chart->area.height - 1);
}

static bool labels_touch(const Axis *axis, int width) {
    for (int i = 1; i < axis->count; i++)
        if (axis_fraction(axis, axis->ticks[i].value) -
                axis_fraction(axis, axis->ticks[i - 1].value) <
            (axis_label_width(axis) + 3.0 * GAP) / width)
            return true;
    return false;
}

// Long labels get fewer ticks.
static Axis horizontal_axis(const ChartLayout *layout) {
    int steps = CLAMP(layout->width / (layout->cells ? STEP_Y : STEP_X), 1, 10);
    Axis axis;
    do
        axis = (layout->log_x ? axis_log_over : axis_over)(layout->x, steps, layout->whole_x);
    while (--steps > 0 && labels_touch(&axis, layout->width));
    return axis;
}

static Axis vertical_axis(const ChartLayout *layout) {
    int steps = CLAMP(layout->height / STEP_Y, 1, 8);
    Axis axis = layout->log_y ? axis_log_over(layout->y, steps, false)
                              : axis_over(layout->y, steps, layout->whole_y);
    axis.count = layout->rows ? 0 : axis.count;
    return axis;
}

static void draw_x_axis(const Chart *chart, const char *title, bool has_grid) {
    Box area = chart->area;
    int base = area.y + area.height, top = base + 1 + TICK + GAP;
    canvas_fill(chart->canvas, (Box){area.x - 1, base, area.width + 1, 1}, CHART_INK);
    for (int i = 0; i < chart->x.count; i++) {
        const char *label = chart->x.ticks[i].label;
        int x = (int)lround(chart_x(chart, chart->x.ticks[i].value));
        canvas_fill(chart->canvas, (Box){x, base + 1, 1, TICK}, CHART_INK);
        if (has_grid)
            canvas_fill(chart->canvas, (Box){x, area.y, 1, area.height}, CHART_FAINT);
        font_draw(chart->canvas, MAX(x - font_width(label) / 2, 0), top, label, CHART_INK);
    }
    if (title)
        font_draw(chart->canvas, MAX(area.x + (area.width - font_width(title)) / 2, 0), top + LINE,
                  title, CHART_INK);
}

static void draw_y_axis(const Chart *chart, const char *title) {
    Box area = chart->area;
    canvas_fill(chart->canvas, (Box){area.x - 1, area.y, 1, area.height}, CHART_INK);
    for (int i = 0; i < chart->y.count; i++) {
        const char *label = chart->y.ticks[i].label;
        int y = (int)lround(chart_y(chart, chart->y.ticks[i].value));
        canvas_fill(chart->canvas, (Box){area.x - 1 - TICK, y, TICK, 1}, CHART_INK);
        if (!chart->downwards)
            canvas_fill(chart->canvas, (Box){area.x, y, area.width, 1}, CHART_FAINT);
        font_draw(chart->canvas, area.x - 1 - TICK - GAP - font_width(label), y - FONT_HEIGHT / 2,
                  label, CHART_INK);
    }
    if (title)
        font_draw(chart->canvas, 1, LEGEND_TOP, title, CHART_INK);
}

Chart chart_new(const PlotStyle *style, const ChartLayout *layout) {
    Chart chart = {
        .x = horizontal_axis(layout), .y = vertical_axis(layout), .downwards = layout->cells};
    int left = MAX(layout->left, axis_label_width(&chart.y) + GAP + TICK + 2);
    int lines = style->y || layout->legend_width ? 1 + layout->legend_wraps : 0;
    int top = LEGEND_TOP + GAP + lines * LINE;
    int right = MAX(layout->right, axis_label_width(&chart.x) / 2 + GAP);
    int bottom = TICK + LINE + (style->x ? LINE + 1 : 0);
    chart.area = (Box){left, top, layout->width, layout->height};
    chart.legend_x = MAX(left, style->y ? font_width(style->y) + 2 * LEGEND_GAP : 0);
    chart.legend_y = LEGEND_TOP;
    chart.legend = (Box){chart.legend_x, LEGEND_TOP, layout->legend_width, lines * LINE};
    int width = MAX(left + layout->width + right, chart.legend_x + layout->legend_width);
    chart.canvas =
        canvas_new(MAX(width, style->x ? font_width(style->x) : 0), top + layout->height + bottom);
    draw_x_axis(&chart, style->x, layout->rows || layout->log_x);
    draw_y_axis(&chart, style->y);
    return chart;
}

int chart_legend_width(const char *name) {
    return FONT_HEIGHT + GAP + font_width(name) + LEGEND_GAP;
}

void chart_plan_legend(ChartLayout *layout, const char *name) {
    int width = chart_legend_width(name);
    bool wraps = layout->legend_end > 0 && layout->legend_end + width > LEGEND_WRAP;
    layout->legend_wraps += wraps;
    layout->legend_end = (wraps ? 0 : layout->legend_end) + width;
    layout->legend_width = MAX(layout->legend_width, layout->legend_end);
}

void chart_legend(Chart *chart, const char *name, Colour colour) {
    Box legend = chart->legend;
    int width = chart_legend_width(name);
    if (chart->legend_x + width > legend.x + MIN(legend.width, LEGEND_WRAP) &&
        chart->legend_x > legend.x && chart->legend_y + LINE < legend.y + legend.height) {
        chart->legend_x = legend.x;
        chart->legend_y += LINE;
    }
    int x = chart->legend_x, y = chart->legend_y;
    canvas_fill(chart->canvas, (Box){x, y, FONT_HEIGHT, FONT_HEIGHT}, colour);
    font_draw(chart->canvas, x + FONT_HEIGHT + GAP, y, name, CHART_INK);
    chart->legend_x += width;
}

void chart_plan_marks(ChartLayout *layout, unsigned marks) {
    for (size_t i = 0; i < G_N_ELEMENTS(mark_kinds); i++)
        if (marks & mark_kinds[i].mark)
            chart_plan_legend(layout, mark_kinds[i].name);
}

void chart_marks_legend(Chart *chart, unsigned marks) {
    for (size_t i = 0; i < G_N_ELEMENTS(mark_kinds); i++)
        if (marks & mark_kinds[i].mark)
            chart_legend(chart, mark_kinds[i].name, mark_kinds[i].colour);
}

Colour chart_mark_colour(unsigned marks) {
    for (size_t i = 0; i < G_N_ELEMENTS(mark_kinds); i++)
        if (marks & mark_kinds[i].mark)
            return mark_kinds[i].colour;
    return CHART_FAINT;
}

void chart_mark(const Chart *chart, double place, unsigned marks, bool tabs) {
    Box area = chart->area;
    int x = (int)lround(place);
    for (unsigned mark = PLOT_NEGATIVE_INFINITY; mark; mark >>= 1) {
        if (!(marks & mark))
            continue;
        Colour colour = chart_mark_colour(mark);
        int y = mark == PLOT_NEGATIVE_INFINITY ? area.y + area.height - 5 : area.y;
        if (tabs)
            canvas_fill(chart->canvas, (Box){x - 2, y, 5, 5}, colour);
        else
            canvas_fill(chart->canvas, (Box){x, area.y, 1, area.height}, colour_faded(colour, 0.5));
    }
}
