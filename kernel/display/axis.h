// axis.h: a range of numbers, and round ticks within it.
#pragma once
#include <stdbool.h>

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
