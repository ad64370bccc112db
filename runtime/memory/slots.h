// slots.h: the range of addresses that device memory is mapped in, cut into equal slots.
//
// An allocation has its slots to itself, with unmapped space on both sides, so an address finds the
// only bounds that could hold it with a shift. Pinned, managed and pool memory lie outside,
// and so does device memory for which there was no slot.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/addresses.h"

// MOST_SLOTS entries, indexed by slot_of. The table never moves.
const SlotBounds *slots_bounds(void);

enum { SLOT_TABLE_ALIGNMENT = 1 << 16 }; // No page is larger.
// Slots are used in rotation, so a long session would touch all of a table that is indexed by them.
// This gives back each page of [begin, end) that is all zeros. The table is static and so aligned,
// and no other thread is writing to it.
void slots_trim_table(void *begin, const void *end);

// The rest is for the allocator, under its lock.

// Where to map `bytes` next; 0 if there is no room. The same calls give the same addresses.
uint64_t slots_choose(SlotCursors *cursors, uint64_t bytes);
// Takes the slots of the allocation at [begin, end).
void slots_occupy(uint64_t begin, uint64_t end);
void slots_vacate(uint64_t begin, uint64_t end);
