// declarations.h: what the user's source says of an array, which PTX has forgotten. It reads only
// plain declarations, "float tile[16][TILE + 1]", and trusts one only if its size is right.
#pragma once
#include "runtime/check/wording.h"

// Gives `array` its declared type and shape, and a local one its name, if they can be found.
// `source` is the text of a cell, in which `line` uses the array.
bool declarations_apply(const char *source, int line, NamedArray *array);
// The same, for the line at `location`. It asks the kernel process for the cells' text.
void declarations_look_up(const json_t *places, const PtxLocation *location, NamedArray *array);
