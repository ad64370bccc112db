// comparison.h: compares two views element by element, wherever they lie, and shows nothing.
#pragma once
#include "runtime/arrays/view.h"

#define TOLERANCE_DEFAULT (-1.0)

// Two numbers agree if |a - b| <= atol + rtol * |b|. docs/comparing.md has the defaults.
typedef struct {
    double rtol, atol;
} Tolerance;

// For two dimensions: how many elements differ in each cell, row by row. The last row and column of
// cells may be smaller than the rest.
typedef struct {
    uint64_t cells[2], cell_lengths[2];
    uint64_t *counts; // NULL for other ranks.
} DifferenceMap;

// An element differs if any of its numbers does. Positions are in row-major order.
typedef struct {
    uint64_t count, differing, nans;
    Tolerance tolerance;  // The widest that was applied.
    double largest_error; // Of all the elements; infinite if there is a NaN.
    uint64_t largest_at;
    // The rest is about the elements that differ.
    double worst_error;
    uint64_t worst_at, first_at;
    uint64_t low[ALLOCATION_MAX_RANK], high[ALLOCATION_MAX_RANK]; // Their bounds, inclusive.
    DifferenceMap map;
} Comparison;

// The views have one shape, and the caller has waited for their devices. A single number stands
// against every number of the other's element. Elements that differ are no failure; types that
// cannot be compared are a UsageError. Clear `result` whatever this returns.
bool comparison_run(const View *a, const View *b, Tolerance tolerance, Comparison *result,
                    Error *err);
void comparison_clear(Comparison *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)
