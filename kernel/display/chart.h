// chart.h: what all plots share: a canvas with an area for the data, its axes and a legend.
#pragma once
#include "kernel/display/axis.h"
#include "kernel/display/plot.h"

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
