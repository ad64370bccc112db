// The lower half of the range is for allocations that fit one slot, and the upper half for the
// rest, so that many scattered small ones never leave a large one without a run of slots.
#include "runtime/memory/slots.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/memory/reservation.h"

enum {
    PIECE_SLOTS = RESERVATION_PIECE_BYTES >> SLOT_SHIFT,
    MARGIN_BYTES = DEVICE_PAGE_BYTES, // Unmapped, at either end of an allocation's slots.
    GAP_RATIO = 16, // A large allocation has this many times its size unmapped on either side.
};

static _Alignas(SLOT_TABLE_ALIGNMENT) SlotBounds bounds[MOST_SLOTS];

const SlotBounds *slots_bounds(void) {
    return bounds;
}

void slots_trim_table(void *begin, const void *end) {
    size_t bytes = (size_t)getpagesize();
    for (char *page = (char *)begin - (uintptr_t)begin % bytes; page < (const char *)end;
         page += bytes)
        if (!*page && memcmp(page, page + 1, bytes - 1) == 0)
            madvise(page, bytes, MADV_DONTNEED);
}

static uint32_t half(void) {
    return (uint32_t)(slot_range.bytes >> SLOT_SHIFT) / 2;
}

// Counting in this order always picks the middle of a widest stretch that is left.
static uint32_t reverse_bits(uint32_t count) {
    uint32_t reversed = 0;
    for (uint32_t bit = 1; bit < half(); bit <<= 1)
        reversed = reversed << 1 | ((count & bit) != 0);
    return reversed;
}

static uint64_t start_in(uint32_t slot) {
    return slot_range.base + ((uint64_t)slot << SLOT_SHIFT) + MARGIN_BYTES;
}

static uint64_t choose_small(uint32_t *cursor) {
    for (uint32_t tries = 0; tries < half(); tries++) {
        uint32_t slot = reverse_bits(++*cursor);
        if (!bounds[slot].begin)
            return start_in(slot);
    }
    return 0;
}

// The first of `count` vacant slots in one piece of the upper half, which have `gap` more on either
// side, at `from` or later; 0 if there are none.
static uint32_t find_run(uint32_t from, uint64_t count, uint64_t gap) {
    uint32_t run = 0, end = 2 * half();
    for (uint32_t slot = half() + from % half(); slot < end; slot++) {
        run = bounds[slot].begin ? 0 : run + 1;
        uint64_t last = slot - gap, first = last + 1 - count;
        if (run >= count + 2 * gap && first / PIECE_SLOTS == last / PIECE_SLOTS)
            return (uint32_t)first;
    }
    return 0;
}

static uint64_t choose_large(uint32_t *cursor, uint64_t count) {
    for (uint64_t gap = count * GAP_RATIO; gap > 0; gap /= 4) {
        uint32_t first = find_run(*cursor, count, gap);
        if (!first)
            first = find_run(0, count, gap);
        if (first) {
            *cursor = (uint32_t)(first + count - half());
            return start_in(first);
        }
    }
    return 0;
}

uint64_t slots_choose(SlotCursors *cursors, uint64_t bytes) {
    if (bytes >= slot_range.bytes)
        return 0;
    uint64_t count = ((bytes + UINT64_C(2) * MARGIN_BYTES - 1) >> SLOT_SHIFT) + 1;
    return count == 1 ? choose_small(&cursors->small) : choose_large(&cursors->large, count);
}

static void set_bounds(uint64_t begin, uint64_t end, SlotBounds value) {
    for (uint32_t slot = slot_of(begin); slot <= slot_of(end); slot++)
        bounds[slot] = value;
}

void slots_occupy(uint64_t begin, uint64_t end) {
    set_bounds(begin, end, (SlotBounds){begin, end});
}

void slots_vacate(uint64_t begin, uint64_t end) {
    set_bounds(begin, end, (SlotBounds){0});
    slots_trim_table(&bounds[slot_of(begin)], &bounds[slot_of(end) + 1]);
}
