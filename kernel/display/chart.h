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
    bool is_log;
    int count;
    struct {
        long double value;
        char label[32];
    } ticks[AXIS_TICK_LIMIT];
} Axis;

Range range_empty(void);
// Widens `range` to hold `value`, if that is finite.
void range_include(Range *range, double value);
// Wider by a share at each end, so that data at its bounds does not hide in an axis.
Range range_padded(Range range, double share);

// With about `steps` steps, each 1, 2 or 5 times a power of ten, and with labels that tell the
// ticks apart. An empty range, or one of a single value, is widened.
Axis axis_over(Range range, int steps, bool whole);
// For positive values. The ticks are powers of two if `binary`, and else powers of ten, with 2 and
// 5 times them if there is room. A range too narrow for two of those has the ticks of axis_over.
Axis axis_log_over(Range range, int steps, bool binary);
// 0 at the low end, and 1 at the high end.
double axis_fraction(const Axis *axis, long double value);
int axis_label_width(const Axis *axis); // Of the widest, in pixels.

#define CHART_INK 0x777b82ffU // As far from white as from a dark theme's ground.
#define CHART_FAINT 0x777b8230U
#define CHART_LINE_WIDTH 1.75
#define CHART_OVERLAID_OPACITY 0.6
enum { CHART_DOT_SPACING = 8 }; // Points with this many pixels each are drawn as dots as well.

// Colours that tell series apart, on light and dark grounds. They repeat after CHART_SERIES.
enum { CHART_SERIES = 8 };
Colour chart_series_colour(size_t index);

typedef struct {
    int width, height; // Of the area.
    Range x, y;
    bool whole_x, whole_y;
    bool log_x, log_y; // With whole_x too, the ticks along x are powers of two.
    bool cells;        // Rows count downwards, and there are no grid lines.
    bool rows;         // The caller labels rows: y has no ticks, and the grid lines are upright.
    int left, right;   // Room to leave beside the area.
    int legend_width;  // Room to leave above it.
    int legend_wraps, legend_end; // For chart_plan_legend.
} ChartLayout;

typedef struct {
    Canvas *canvas;
    Box area;
    Axis x, y;
    bool downwards;
    Box legend;
    int legend_x, legend_y; // Where the next entry goes.
} Chart;

// Of the usual size, with empty ranges.
ChartLayout chart_layout(const PlotStyle *style);
// Draws the axes and their labels on a new canvas, which the caller owns.
Chart chart_new(const PlotStyle *style, const ChartLayout *layout);
// Where a value is on the canvas.
double chart_x(const Chart *chart, long double value);
double chart_y(const Chart *chart, long double value);

int chart_legend_width(const char *name);
// Leaves room for the next entry, on a new line if need be.
void chart_plan_legend(ChartLayout *layout, const char *name);
void chart_legend(Chart *chart, const char *name, Colour colour);
// The same, for each of a set of marks.
void chart_plan_marks(ChartLayout *layout, unsigned marks);
void chart_marks_legend(Chart *chart, unsigned marks);
// Draws a faint stripe at `place` for each of `marks`, or else the solid tab at its end.
void chart_mark(const Chart *chart, double place, unsigned marks, bool tabs);
// The colour of the gravest of `marks`.
Colour chart_mark_colour(unsigned marks);
