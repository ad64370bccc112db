// download.h: reads a view of any size and strides, a few megabytes at a time. The caller has
// waited for its device. An interrupt is a failure.
#pragma once
#include <stdio.h>

#include "runtime/arrays/view.h"

// Writes the elements' bytes with no gaps.
bool download_to_file(const View *view, bool column_major, FILE *file, Error *err);

typedef bool NumberTaker(void *context, long double value, Error *err);
// Gives each lane of each element, in row-major order.
bool download_numbers(const View *view, NumberTaker *take, void *context, Error *err);
