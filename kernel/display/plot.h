// plot.h: charts of plain numbers, on a transparent ground, in inks that read on light and dark
// themes. Each gives a new canvas, which bundle_add_picture takes.
#pragma once
#include "kernel/display/canvas.h"

// The labels may be NULL. A compact chart is smaller, and has fewer ticks.
typedef struct {
    const char *x, *y;
    bool compact;
} PlotStyle;

// What a point or a cell stands for besides its finite values. Each has a colour of its own.
enum { PLOT_NAN = 1, PLOT_POSITIVE_INFINITY = 2, PLOT_NEGATIVE_INFINITY = 4 };

// A point is a band from `low` to `high`, so that it can stand for many values. A band that is not
// finite is a gap in the line.
typedef struct {
    const char *name; // For the legend; may be NULL.
    size_t count;
    const double *x, *low, *high;
    const uint8_t *marks; // May be NULL.
} PlotSeries;

// Points in any order. One that is not finite, or not positive on a log axis, is a gap in the line.
typedef struct {
    const char *name; // For the legend; may be NULL.
    size_t count;
    const double *x, *y;
} PlotCurve;

typedef struct {
    const PlotCurve *at;
    size_t count;
    bool log_x, log_y; // If every x is a power of two, so are the ticks of a log axis.
    bool from_zero;    // The y axis includes 0, unless it is a log axis.
    bool scattered;    // No line joins the points.
} PlotCurves;

typedef struct {
    const char *label;
    double value;     // One that is not finite has no bar.
    const char *note; // Goes after the bar; may be NULL.
    size_t series;    // Chooses its colour.
} PlotBar;

// Bars of equal width, side by side from `from` to `to`.
typedef struct {
    size_t count;
    const double *heights;
    double from, to;
    bool whole; // Ticks along x fall on whole numbers only.
} PlotBars;

// A height that is not finite is marked, and has no bar.
typedef struct {
    const PlotBars *at;
    const char *const *names; // For the legend; each may be NULL.
    size_t count;
    bool side_by_side; // Otherwise they are translucent, one over another.
} PlotBarSets;

// How many cells there are, row by row, and how many rows and columns they stand for on the axes.
typedef struct {
    size_t rows, columns;
    uint64_t height, width;
} PlotGrid;

typedef struct {
    PlotGrid grid;
    const double *values; // A cell that is not finite, and has no mark, is left faint.
    const uint8_t *marks; // May be NULL.
    const double *highs;  // May be NULL. If not, each cell spans from its value up to this.
    double scale_top;     // If positive, the scale covers 0 to this, whatever the values are.
} PlotMap;

Canvas *plot_lines(const PlotStyle *style, const PlotSeries *series, size_t count);
Canvas *plot_curves(const PlotStyle *style, const PlotCurves *curves);
// Horizontal, from the top down. Each takes a line, so give no more than about 40.
Canvas *plot_labelled_bars(const PlotStyle *style, const PlotBar *bars, size_t count);
Canvas *plot_bar_sets(const PlotStyle *style, const PlotBarSets *sets);
// With a colour scale, which diverges from zero if the values have both signs. Cells that must
// share a pixel show their marks, or else the value that is furthest from the mean.
Canvas *plot_map(const PlotStyle *style, const PlotMap *map);
// `pixels` has `channels` bytes for each cell: grey, RGB or RGBA.
Canvas *plot_image(const PlotStyle *style, const PlotGrid *grid, const uint8_t *pixels,
                   int channels);
