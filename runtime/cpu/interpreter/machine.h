// machine.h: what the handler of a decoded instruction works with: one warp, 32 lanes at a time.
//
// A register is an array over the lanes. Those of up to 32 bits are uint32_t, zero-extended
// whatever their sign; those of 64 bits are uint64_t; a predicate is one Mask.
#pragma once
#include <driver_types.h>
#include <string.h>

#include "runtime/cpu/interpreter/native_call.h"
#include "runtime/shared/ptx/module.h"

enum { OP_SLOTS = 6 };

typedef uint32_t Slot; // A register's place in a warp's file, in bytes. Constants have one too.

typedef struct Warp Warp;
typedef struct Op Op;
typedef struct Block Block;

// Runs `op` for warp->active, which is never empty, and changes no other lane's registers.
typedef void Handler(Warp *warp, const Op *op);

// What an Op needs of the scheduler. Each may also poll or fail.
typedef enum {
    OP_PLAIN,   // Nothing.
    OP_MEETING, // Nothing, if all the live lanes are active.
    OP_TURNING, // It may change what runs next.
    // These two do, but a block that is in step can pass them without running them.
    OP_EXIT,
    OP_BLOCK_BARRIER,
} OpRole;

struct Op {
    Handler *run;
    Slot slots[OP_SLOTS]; // By custom, what it writes and then what it reads.
    Slot guard;           // A predicate, or 0.
    Mask guard_flip;
    OpRole role;
    uint32_t mode; // These three are the handler's own.
    int64_t offset;
    const void *data;
    const PtxInstruction *source;
};

struct Warp {
    char *registers;
    Mask active;
    Mask live; // Lanes whose threads exist and have not exited.
    // The rest is the scheduler's; see warp.h.
    bool has_turned; // A handler has changed what runs next.
    struct Schedule *schedule;
    Block *block;
    unsigned first_thread; // Lane 0's index in the block.
    char *local_memory;
    GArray *pending_copies; // Of cp.async; NULL until the first.
};

// This folder is built without strict aliasing, so a register may be read as any type of its size.
LANE_HELPER void *lanes(const Warp *warp, Slot slot) {
    return __builtin_assume_aligned(warp->registers + slot, 64);
}

LANE_HELPER Mask read_mask(const Warp *warp, Slot slot) {
    return *(const Mask *)(void *)(warp->registers + slot);
}

// The lanes of `group` that `op` runs for.
LANE_HELPER Mask warp_guarded(const Warp *warp, const Op *op, Mask group) {
    return op->guard ? group & (read_mask(warp, op->guard) ^ op->guard_flip) : group;
}

LANE_HELPER Mask lanes_with(const uint32_t *words, uint32_t word) {
    Mask found = 0;
    EVERY_LANE (lane)
        found |= (Mask)(words[lane] == word) << lane;
    return found;
}

LANE_HELPER uint64_t low_bits(uint64_t count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

LANE_HELPER bool is_64_bit_type(PtxType type) {
    return type == PTX_B64 || type == PTX_U64 || type == PTX_S64 || type == PTX_F64;
}

// One lane of a register that holds a `type`, which is not a predicate.
LANE_HELPER uint64_t read_lane(const Warp *warp, Slot slot, PtxType type, unsigned lane) {
    if (is_64_bit_type(type))
        return ((const uint64_t *)lanes(warp, slot))[lane];
    return ((const uint32_t *)lanes(warp, slot))[lane];
}

LANE_HELPER void write_lane(Warp *warp, Slot slot, PtxType type, unsigned lane, uint64_t bits) {
    if (is_64_bit_type(type))
        ((uint64_t *)lanes(warp, slot))[lane] = bits;
    else
        ((uint32_t *)lanes(warp, slot))[lane] = (uint32_t)bits;
}

// These keep the active lanes of `values`, which is the handler's own array.
LANE_HELPER void write32(Warp *warp, Slot slot, const void *restrict values) {
    uint32_t *restrict to = lanes(warp, slot);
    const uint32_t *from = values;
    Mask active = warp->active;
    if (active == ALL_LANES)
        EVERY_LANE (lane)
            to[lane] = from[lane];
    else
        EVERY_LANE (lane) {
            uint32_t chosen = -(active >> lane & 1);
            to[lane] = (from[lane] & chosen) | (to[lane] & ~chosen);
        }
}

LANE_HELPER void write64(Warp *warp, Slot slot, const void *restrict values) {
    uint64_t *restrict to = lanes(warp, slot);
    const uint64_t *from = values;
    uint64_t active = warp->active;
    if (active == ALL_LANES)
        EVERY_LANE (lane)
            to[lane] = from[lane];
    else
        for (uint64_t lane = 0; lane < LANES; lane++) {
            uint64_t chosen = -(active >> lane & 1);
            to[lane] = (from[lane] & chosen) | (to[lane] & ~chosen);
        }
}

LANE_HELPER void write_mask(Warp *warp, Slot slot, Mask bits) {
    Mask *to = (Mask *)(void *)(warp->registers + slot);
    *to = (bits & warp->active) | (*to & ~warp->active);
}

// Stops the whole launch, which fails with `status`. The handler returns straight after.
void warp_fail(Warp *warp, const Op *op, unsigned lane, cudaError_t status, ErrorKind kind,
               const char *format, ...) G_GNUC_PRINTF(6, 7);

// For instructions with a member mask. `masks` and `values` (which may be NULL) are by lane.
// Returns NULL if members have yet to arrive: the handler then returns, and is run again once they
// have, at this or another such line. Otherwise returns every member's value, by lane.
const uint64_t *warp_meet(Warp *warp, const Op *op, const Mask *masks, const uint64_t *values);
// Notes that the active lanes may be waiting for another thread, as in a loop around an atomic, so
// that other lanes, warps and blocks get their turn.
void warp_note_polling(Warp *warp);
