// spelled_arrays.h: what the user's source says of an array, which compiled code has forgotten.
#pragma once
#include "kernel/source/cell/token.h"
#include "runtime/shared/finding.h"

// Gives an array of device code its declared type and shape, and a local one its name, if `source`
// has them; `line` uses the array. It reads plain declarations, "float tile[16][TILE + 1]", and
// trusts one only if its size is right.
bool spelled_arrays_apply(const char *source, int line, NamedArray *array);

// A program's pointers are not notebook variables, so its memory is named after the lines that
// allocate it. Adds {"In[2]:5": ["d_a", null]} to `by_line`: for each such call in a line, the name
// in `cudaMalloc(&d_a, n)`. The calls of one line take turns.
void spelled_arrays_list_allocations(Span code, json_t *by_line);

// The text of an argument, counted from 1, of the one launch that starts on `line`; or NULL.
char *spelled_arrays_argument(const char *source, int line, unsigned argument);
