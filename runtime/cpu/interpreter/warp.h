// warp.h: which lanes of a warp run next.
//
// Each lane has a place in the program. The lanes that are furthest behind run together until they
// catch up with others, which brings diverged lanes back into step. Lanes that spin give way in
// time, so that the threads of a warp make progress independently.
#pragma once
#include "runtime/cpu/interpreter/call_stack.h"

enum { BARRIERS = 16 };
// A turn is this many loop iterations, or fewer that poll.
enum { TURN_FUEL = 1 << 14, POLLING_FUEL = 1 << 10 };

typedef struct Schedule {
    uint32_t places[LANES]; // Of the lanes that are not running now.
    Mask runnable;
    Mask in_step;  // Lanes known to have one place.
    Mask deferred; // Runnable, but only once no others are.
    Mask turned;   // The active lanes whose places the last handler has set.
    int fuel;      // Loop turns left before other warps have theirs.
    bool has_polled;

    Mask meeting; // Waiting in warp_meet.
    bool is_meeting_over;
    Mask members[LANES];
    uint64_t values[LANES];

    Mask at_barrier[BARRIERS];
    unsigned barriers;              // A bit for each that has lanes.
    unsigned votes_for, votes_cast; // At the barrier last passed.

    Mask at_cluster_barrier, past_cluster_barrier; // Of lanes that have yet to finish a wait.

    CallStack calls;
} Schedule;

// Makes the lanes in `live` ready to run the kernel from `place`.
void warp_reset(Warp *warp, Mask live, uint32_t place);
void warp_place(Warp *warp, Mask lanes, uint32_t place); // Of lanes that are not running.
// Places the lanes that native code has left waiting, and returns them.
Mask warp_take_waiting(NativeCall *call);
// Runs until no lane can, the launch fails, or the warp has had its turn.
void warp_run(Warp *warp);

// For handlers. Each says what becomes of some active lanes; the others go on to the next Op.
void warp_jump(Warp *warp, Mask lanes, uint32_t place);
void warp_suspend(Warp *warp, const Op *op); // After `op`, until they are made runnable again.
void warp_exit(Warp *warp);
void warp_abandon_block(Warp *warp); // It ends where it is, and the launch goes on.
uint32_t warp_place_of(const Warp *warp, const Op *op);
