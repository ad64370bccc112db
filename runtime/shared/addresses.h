// addresses.h: the two ranges of addresses that every worker of a notebook maps: device memory,
// which is cut into equal slots, and the arena of top-level variables.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// Whether a process has far fewer than 47 bits, as under an Arm kernel that was built for 39.
bool addresses_are_few(void);

#ifndef __SANITIZE_THREAD__
// The wide range of slots. It is above ASan's shadow and the libraries of a process with an
// unlimited stack, and below the addresses among which Criterion puts its shared memory at random.
#define WIDE_SLOTS_BASE UINT64_C(0x180000000000)
#define WIDE_SLOTS_BYTES (UINT64_C(1) << 43)
// Top-level variables live in one sparse file, which every worker maps here.
#define ARENA_BASE (addresses_are_few() ? UINT64_C(0x3000000000) : UINT64_C(0x400000000000))
#define ARENA_BYTES (UINT64_C(1) << (addresses_are_few() ? 36 : 43))
#else // It leaves a program only the lowest 512 GiB.
#define WIDE_SLOTS_BASE UINT64_C(0x2000000000)
#define WIDE_SLOTS_BYTES (UINT64_C(1) << 36)
#define ARENA_BASE UINT64_C(0x6000000000)
#define ARENA_BYTES (UINT64_C(1) << 32)
#endif

enum { SLOT_SHIFT = 24, MOST_SLOTS = WIDE_SLOTS_BYTES >> SLOT_SHIFT };

typedef struct {
    uint64_t base, bytes; // A power of two, or 0 if there are no slots.
    bool is_transient;    // The device chose the place, and would not give it to a later worker.
} SlotRange;

// This worker's, which runtime/memory/reservation.h sets before any allocation lies in it.
extern SlotRange slot_range;

typedef struct {
    uint64_t begin, end; // Of the live allocation in the slot; both 0 if there is none.
} SlotBounds;

static inline bool slots_contain(uint64_t address) {
    return address - slot_range.base < slot_range.bytes;
}

static inline uint32_t slot_of(uint64_t address) {
    return (uint32_t)((address - slot_range.base) >> SLOT_SHIFT);
}

typedef struct {
    uint32_t small, large; // Where the search for each size goes on from.
} SlotCursors;

// The count of the arena's bytes that are in use is its last word, out of the way of a cell's
// overruns.
#define ARENA_USED_AT (ARENA_BYTES - sizeof(uint64_t))
