// points.h: the pictures that show single elements. Each takes subjects that have been summarised.
#pragma once
#include "runtime/arrays/preview/drawing.h"

// The others against the first, or the second half of one array's pairs against the first half.
bool points_draw_scatter(Subject *subjects, size_t count, Error *err);
bool points_draw_bars(Subject *subjects, size_t count, Error *err);
