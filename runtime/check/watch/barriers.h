// barriers.h: what barriers, and the meetings of a warp's lanes, order; and who misses them.
#pragma once
#include "runtime/check/watch/run.h"
#include "runtime/cpu/interpreter/decoder.h"

void barriers_tap_before(Decoder *decoder, const Roles *roles, const Role *role);
void barriers_tap_after(Decoder *decoder, const Role *role);
void barriers_arrive_in_grid(Warp *warp, const Role *role);
void barriers_end_block(const Block *block);
// An Observer's `pass_barrier`.
void barriers_pass(Block *block, unsigned id);
