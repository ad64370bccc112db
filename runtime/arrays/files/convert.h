// convert.h: turns runs of one kind of number into another, by the rules of scalar_store.
#pragma once
#include "runtime/arrays/scalars.h"

// Reverses the bytes of each number.
void convert_byte_order(IcudaScalar scalar, char *numbers, size_t count);
// Writes them `to_stride` bytes apart. Gives `count`, or the place of the first that does not fit.
// Both runs are aligned.
size_t convert_numbers(IcudaScalar from_scalar, const char *from, size_t count,
                       IcudaScalar to_scalar, char *to, size_t to_stride);
