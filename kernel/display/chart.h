// chart.h: what all plots share: a canvas with an area for the data, its axes and a legend.
#pragma once
#include <stdbool.h>

#include "kernel/display/plot.h"

// A range of numbers, and round ticks within it.

enum { AXIS_TICK_LIMIT = 12 };

// In long double, the distance between any two doubles is finite.
typedef struct {
    long double low, high;
} Range;

typedef struct {
    Range range;
    int count;
    struct {
        long double value;
        char label[32];
    } ticks[AXIS_TICK_LIMIT];
} Axis;

Range range_empty(void);
// Widens `range` to hold `value`, if that is finite.
void range_include(Range *range, double value);

// With about `steps` steps, each 1, 2 or 5 times a power of ten, and with labels that tell the
// ticks apart. An empty range, or one of a single value, is widened.
Axis axis_over(Range range, int steps, bool whole);
// 0 at the low end, and 1 at the high end.
double axis_fraction(const Axis *axis, long double value);
int axis_label_width(const Axis *axis); // Of the widest, in pixels.

#define CHART_INK 0x777b82ffU // As far from white as from a dark theme's ground.
#define CHART_FAINT 0x777b8230U

typedef struct {
    int width, height; // Of the area.
    Range x, y;
    bool whole_x, whole_y;
    bool cells;       // Rows count downwards, and there are no grid lines.
    int right;        // Room to leave beside the area.
    int legend_width; // Room to leave above it.
} ChartLayout;

typedef struct {
    Canvas *canvas;
    Box area;
    Axis x, y;
    bool downwards;
    int legend_x; // Where the next entry goes.
} Chart;

// Draws the axes and their labels on a new canvas, which the caller owns.
Chart chart_new(const PlotStyle *style, const ChartLayout *layout);
// Where a value is on the canvas.
double chart_x(const Chart *chart, long double value);
double chart_y(const Chart *chart, long double value);

int chart_legend_width(const char *name);
void chart_legend(Chart *chart, const char *name, Colour colour);
// The same, for each of a set of marks.
int chart_marks_width(unsigned marks);
void chart_marks_legend(Chart *chart, unsigned marks);
// The colour of the gravest of `marks`.
Colour chart_mark_colour(unsigned marks);
