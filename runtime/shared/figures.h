// figures.h: what the worker measures and gathers for the user to see. kernel/display/ renders it.
#pragma once
#include "runtime/shared/allocation.h"
#include "runtime/shared/peaks.h"
#include "runtime/shared/schema.h"

// The timing table

typedef struct {
    const char *kernel;
    uint64_t count, checked, partly_checked;
    uint64_t grid[3], block[3];
    bool varied; // It stands for launches of many geometries.
    double median_us, spread_us;
    int device;
    // Each of these four may be NULL.
    const char *code;      // Tells one edit of the kernel from another.
    const char *gap;       // Why a check was partial.
    const char *obstacle;  // Why one was left out.
    const char *unwatched; // Why races and the like were not looked for, or not everywhere.
    bool timed_with_checks;
    bool upgraded;      // The CPU device has native code for it.
    bool library;       // A library launched it, so it had no check.
    double previous_us; // Of its last edit, or 0. The kernel process adds it.
} LaunchRow;

typedef struct {
    const char *direction;
    uint64_t count, bytes;
    double bytes_per_s; // 0 if none was timed.
} CopyRow;

typedef struct {
    LIST(LaunchRow) launches; // In order of first launch.
    LIST(CopyRow) copies;
    bool on_cpu, is_full;
} LaunchTable;

extern const Field launch_row_fields[], copy_row_fields[];

// The timeline

typedef struct {
    double start_us, duration_us;
} Interval;

static inline double interval_end_us(Interval interval) {
    return interval.start_us + interval.duration_us;
}

typedef enum { LANE_DEFAULT, LANE_PER_THREAD, LANE_CREATED, LANE_LIBRARY } LaneKind;

// A stream.
typedef struct {
    LaneKind kind;
    const char *name; // Of the variable that holds it, or NULL.
    int device;
} TimelineLane;

// Kernels come first.
typedef enum {
    SPAN_KERNEL,
    SPAN_LIBRARY_KERNEL,
    SPAN_GRAPH,
    SPAN_HOST_TO_HOST,
    SPAN_HOST_TO_DEVICE,
    SPAN_DEVICE_TO_HOST,
    SPAN_DEVICE_TO_DEVICE,
    SPAN_FILL,
} SpanKind;

typedef struct {
    SpanKind kind;
    const char *name; // NULL for a fill.
    uint64_t bytes;   // Of a copy or a fill.
    bool is_pageable; // It is an asynchronous copy with host memory that is not pinned.
    bool is_blocking; // It is a copy that the host asked to wait for.
    int lane;
    Interval time; // From the first span's start, less the time that checks took.
} TimelineSpan;

typedef struct {
    LIST(TimelineLane) lanes;
    LIST(TimelineSpan) spans; // In order of their starts.
    uint64_t omitted;
    bool on_cpu;
    bool met_checks; // One was made while other work ran.
} Timeline;

// %timeit and %compare

typedef struct {
    double median_us, min_us;
    double noise; // The samples' relative standard deviation: 0.005 is 0.5%.
    unsigned runs;
    bool on_cpu;         // The times say nothing of a GPU's.
    bool includes_host;  // The code waited for the device, so the host's gaps are in the times.
    unsigned math_kinds; // A bit for the main MathKind of each kernel.
} Measurement;

typedef struct {
    double amount, peak; // In one run, and in a second at best; 0 if unknown.
} Rate;

typedef struct {
    Rate bytes, flops;
    MathKind math; // Whose peak `flops` has.
} Rates;

typedef struct {
    Measurement times;
    bool is_warm;
    Rates rates;
    const char *label;           // Which round of a loop it is; NULL outside one.
    LIST(const char *) stayed;   // Variables that keep a change; "" is the enclosing block's.
    LIST(const char *) pointers; // Those that lead to host memory which was not put back.
} Timings;

typedef struct {
    const char *title;
    uint64_t height, width, columns;
    LIST(double) shares; // Of each cell's elements that differ, row by row.
} Differences;

// Previews

enum { PREVIEW_BINS = 64 };
enum { PREVIEW_HAS_NAN = 1, PREVIEW_HAS_INFINITY = 2, PREVIEW_HAS_MINUS_INFINITY = 4 };

// Place p falls in cell p * cells / length.
typedef struct {
    int dimension; // Which of the array's.
    uint64_t length;
} PictureAxis;

typedef struct {
    const char *plot; // "line", "heat", "hist", "image", "scatter" or "bar".
    bool is_asked;    // The user named the plot.
    char part[512];   // "" or what is drawn, as ".x".
    unsigned rows,
        columns; // Of cells; 0 if there is no picture. Only a map and an image have many rows.
    PictureAxis x, y;
    // For a line and a heat map, by cell: the least and the greatest finite value as doubles, or
    // NaN; and a byte of PREVIEW_HAS_ bits.
    Bytes low, high, flags;
    uint64_t counts[PREVIEW_BINS]; // Of a histogram's equal bins from `min` to `max`.
    double min, max;
    Bytes pixels; // Of an image.
    int channels;
    // Doubles, one for each column: the heights of bars in `ys`, or the points of a scatter plot,
    // which are a sample of `x.length`. What was never written has no bar and no point.
    Bytes xs, ys;
    char x_part[128]; // What `xs` is of the first array, as `part` is of this one.
} PreviewPicture;

typedef struct {
    const char *name;                   // "" for plain numbers, else such as ".x" or ".w[2]".
    const char *min, *max, *mean, *sum; // Of the finite values; NULL if there is none.
    uint64_t nans, infinities;
    uint64_t first_nan[ALLOCATION_MAX_RANK], first_infinity[ALLOCATION_MAX_RANK];
} LaneFigures;

typedef struct {
    const char *name, *element;
    uint64_t element_bytes, bytes;
    int rank;
    uint64_t shape[ALLOCATION_MAX_RANK];
    int device; // -1 for host memory.
    bool column_major;
    uint64_t pitch; // 0 unless rows are padded.
    // Lists of text, nested as the shape is, with null where some are left out. NULL for an empty
    // array, and for a type whose members are unknown.
    json_t *values;
    LIST(LaneFigures) lanes;
    uint64_t lanes_left_out;
    // The elements that nothing wrote are "?" among the values, and are not in the lanes or the
    // picture. `unwritten` is NULL, or such as "c[768:1000] was never written".
    uint64_t unwritten_count;
    const char *unwritten;
    PreviewPicture picture;
    uint64_t bytes_to_host; // What making it, and those after it, copied from a device.
} Preview;
