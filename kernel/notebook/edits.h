// edits.h: how long each kernel took before it was last edited, for each geometry and device.
#pragma once
#include <jansson.h>

// `history` is an object, empty at first, and `table` is what api_take_launches gave. Remembers its
// rows, and gives "previous_us" to each whose time differs from the previous edit's by more than
// the noise of both.
void edits_compare(json_t *history, const json_t *table);
