// native_call.h: how the interpreter and native code call each other. Native code is compiled with
// the text of this file, and of what it includes.
#pragma once
#include "runtime/shared/float_bits.h"

#define LANE_HELPER ALWAYS_INLINE

enum { LANES = 32, HALF_LANES = LANES / 2, MOST_WARPS = 32 };
typedef uint32_t Mask; // A bit for each lane.
#define ALL_LANES UINT32_MAX

#define EVERY_LANE(lane) for (int lane = 0; lane < LANES; lane++)
// For work that is slow, or that an idle lane's values could make trap.
#define EACH_LANE(lane, mask)                                                                      \
    for (Mask lane##_left = (mask), lane;                                                          \
         lane##_left && (lane = (Mask)__builtin_ctz(lane##_left), 1);                              \
         lane##_left &= lane##_left - 1)

// How the addresses of a warp, or of each half of one, follow each other.
typedef enum { SCATTERED, CONSECUTIVE, SAME, PATTERNS } LanePattern;

// The stretch of memory that one load or store has last been allowed to touch.
typedef struct {
    uint64_t begin; // Less the instruction's offset.
    char *bytes;
    uint64_t starts[PATTERNS]; // At how many elements half a warp can start and stay inside it.
} NativeSite;

// Lanes that have branched ahead of those that run.
typedef struct {
    uint32_t place;
    Mask lanes;
} WaitingLanes;

typedef struct NativeCall NativeCall;
struct NativeCall {
    _Alignas(64) uint64_t addresses[LANES]; // These two are the operands of `transfer`.
    uint64_t values[LANES];
    // Has the interpreter do the load or store at `place`. False if that fails the launch.
    // Renews `site`.
    bool (*transfer)(NativeCall *call, uint32_t place, NativeSite *site, Mask active);
    // Runs the handlers of the Ops from `place` to `end`. False if one fails the launch, or the
    // first needs the scheduler.
    bool (*handle)(NativeCall *call, uint32_t place, uint32_t end, Mask group);
    NativeSite *sites;
    struct Warp *warps; // The block's.
    char *files[MOST_WARPS];
    // The warp that runs. If it stops at `common` and is before `last`, the next starts in its
    // turn.
    uint32_t number, last, common;
    int fuel; // As a Schedule's.
    // The last is at the earliest place. Whoever calls native code takes over any that it leaves.
    uint32_t waiting_count;
    WaitingLanes waiting[LANES];
};

// Runs `group` from `place` until it gets to `limit`, has no fuel, fails, or comes to an Op that
// needs the scheduler. Returns the place where the lanes that are not waiting have stopped.
typedef uint32_t NativeFunction(uint32_t place, Mask group, uint32_t limit, NativeCall *call);
