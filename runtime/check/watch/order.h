// order.h: which accesses happen before which, by barriers, fences, flags and locks.
//
// A block has one clock, which moves on whenever any of its threads synchronises. A thread knows,
// for itself, its warp and its block, the time before which accesses are ordered before it. What
// it knows of others comes through channels: one for each flag, lock or named barrier, with a log
// of what was released there. A thread only remembers how much of each log it has acquired.
#pragma once
#include "runtime/check/watch/roles.h"
#include "runtime/cpu/interpreter/machine.h"

// Who makes an access, and when. The block is named by its position in the run.
typedef struct {
    uint32_t block, thread, time;
} Moment;

// The channels of one run. One thread at a time may use those of the device's scope.
typedef struct Channels Channels;
Channels *channels_new(void);
void channels_free(Channels *channels);

typedef struct ThreadOrder ThreadOrder;

typedef struct {
    uint32_t block, thread_count;
    uint32_t now, bound, warp_bounds[LANES];
    // By warp, once only some of its lanes have met: what each lane knows of each other.
    uint32_t (*lane_bounds[LANES])[LANES];
    // The rest is for a kernel that signals, and otherwise NULL.
    Channels *channels;
    ThreadOrder *threads;
    bool has_news; // Some thread knows what another does not.
} Order;

// `channels` is NULL for a kernel that does not signal.
Order order_start(uint32_t block, uint32_t thread_count, Channels *channels);
void order_clear(Order *order);

bool order_was_told(const Order *order, unsigned thread, Moment earlier);

// Whether `earlier` happens before what `thread` does now.
LANE_HELPER bool order_precedes(const Order *order, unsigned thread, Moment earlier) {
    unsigned warp = thread / LANES;
    if (earlier.block == order->block &&
        (earlier.time < order->bound || (earlier.thread == thread && earlier.time <= order->now) ||
         (earlier.thread / LANES == warp &&
          (earlier.time < order->warp_bounds[warp] ||
           (order->lane_bounds[warp] &&
            earlier.time < order->lane_bounds[warp][thread % LANES][earlier.thread % LANES])))))
        return true;
    return order->threads && order_was_told(order, thread, earlier);
}

void order_join_block(Order *order);
void order_join_lanes(Order *order, unsigned warp, Mask lanes);

// The rest is for a kernel that signals. A `place` is a number that stands for one flag or barrier.

// Comes before the threads of one instruction fence, or release with their own fence.
static inline void order_tick(Order *order) {
    order->now++;
}

void order_fence(Order *order, unsigned thread, Scope scope);
// A write to a flag passes on what the thread knew at its last fence, or knows now if it
// `has_own_fence`. False if there was no fence.
bool order_release(Order *order, unsigned thread, uint64_t place, Scope scope, bool has_own_fence);
// What is passed on with a lock counts only from the thread's next fence.
void order_acquire(Order *order, unsigned thread, uint64_t place, Scope scope, bool is_lock);
// Whether the thread has made no access since its last fence. It now makes one.
bool order_leave_fence(Order *order, unsigned thread);
