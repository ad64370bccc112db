#include "kernel/display/axis.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/display/font.h"

Range range_empty(void) {
    return (Range){INFINITY, -INFINITY};
}

void range_include(Range *range, double value) {
    if (isfinite(value))
        *range = (Range){MIN(range->low, value), MAX(range->high, value)};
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

double axis_fraction(const Axis *axis, long double value) {
    return (double)((value - axis->range.low) / (axis->range.high - axis->range.low));
}

int axis_label_width(const Axis *axis) {
    int width = 0;
    for (int i = 0; i < axis->count; i++)
        width = MAX(width, font_width(axis->ticks[i].label));
    return width;
}
