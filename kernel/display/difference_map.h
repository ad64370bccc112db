// difference_map.h: the picture of where two arrays differ.
#pragma once
#include <jansson.h>

// For {"text", "height", "width", "columns", "shares": [...]}: the share of each cell's elements
// that differ, row by row. Gives a bundle.
json_t *difference_map_render(const json_t *message);
