// scalars.h: the kinds of number that arrays hold, as bytes and as text. A long double holds
// any of them exactly.
#pragma once
#include <glib.h>
#include <stdbool.h>

#include "runtime/include/host/icuda/abi.h"

enum { SCALAR_MAX_LANES = 4, SCALAR_MAX_BYTES = 8 };

// None of these takes ICUDA_OPAQUE.
size_t scalar_size(IcudaScalar scalar);
bool scalar_is_whole(IcudaScalar scalar);
long double scalar_read(IcudaScalar scalar, const void *bytes); // At any alignment.
// Writes `value`, rounded if `scalar` is floating-point. False if it overflows, or is not one of an
// integer type's values.
bool scalar_store(IcudaScalar scalar, long double value, void *to);
// Appends the fewest digits that read back as `value`.
void scalar_append(GString *text, IcudaScalar scalar, long double value);
// Appends one number, or "(x, y, ...)" for several lanes.
void scalar_append_lanes(GString *text, IcudaScalar scalar, int lanes, const void *bytes);
// Appends a mean of such numbers, which need not be one of them.
void scalar_append_mean(GString *text, IcudaScalar scalar, long double mean);
// A sum of integers is exact, as far as a long double holds it.
void scalar_append_sum(GString *text, IcudaScalar scalar, long double sum);
// For a number that was an integer, a float or a double in the user's code.
void scalar_append_as_written(GString *text, long double value);
void scalar_append_long_double(GString *text, long double value);
