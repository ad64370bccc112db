// accesses.h: hears of each access to memory, and of the fences and mbarriers between them.
#pragma once
#include "runtime/check/watch/run.h"
#include "runtime/cpu/interpreter/decoder.h"

void accesses_tap_before(Decoder *decoder, const Role *role);
void accesses_tap_after(Decoder *decoder, const Role *role);
// An Observer's `find_region`.
bool accesses_find_region(const Block *block, uint64_t address, Region *region);
