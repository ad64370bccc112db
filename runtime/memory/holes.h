// holes.h: the unused stretches of one block, as a GArray in order of offset.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

GArray *holes_new(uint64_t bytes); // All of it unused.
// The lowest offset with room for `bytes`; false if there is none.
bool holes_find(const GArray *holes, uint64_t bytes, uint64_t *offset);
// False, and no change, unless the whole stretch is unused.
bool holes_take(GArray *holes, uint64_t offset, uint64_t bytes);
void holes_give(GArray *holes, uint64_t offset, uint64_t bytes);
