// shadow_order.h: the full check's hooks at whatever orders the threads of a block.
#pragma once
#include <icuda/shadow_blocks.h>

namespace icuda::shadow {

// Unlike __syncthreads, this is defined wherever the threads come from. Counts the votes.
ICUDA_INLINE unsigned meet(bool vote = false) {
    unsigned votes;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.popc.u32 %0, 0, p; }"
                 : "=r"(votes)
                 : "r"(unsigned(vote))
                 : "memory");
    return votes;
}

ICUDA_INLINE volatile IcudaWarp &own_warp(Block *block) {
    return block->warps[thread_number() / LANES];
}

ICUDA_INLINE bool happened_before(Block *block, IcudaStamp earlier) {
    unsigned number = thread_number();
    Thread &self = thread_of(block, number);
    if (earlier.time < self.block_bound || earlier.thread == number)
        return true;
    if (earlier.thread / LANES != number / LANES)
        return earlier.time < own_warp(block).bounds[earlier.thread / LANES];
    return earlier.time < self.warp_bound ||
           earlier.time < self.lane_bounds[earlier.thread % LANES];
}

ICUDA_INLINE void order_warp(Block *block) {
    Thread &self = thread_of(block, thread_number());
    raise_to(own_warp(block).clock, self.time);
    __syncwarp();
    self.warp_bound = self.time = own_warp(block).clock + 1;
    __syncwarp();
}

// Joins the lanes' vector clocks. Each lane takes its share of the columns.
ICUDA_INLINE void order_lanes(Block *block, unsigned mask) {
    unsigned lane = thread_number() % LANES;
    Thread *lanes = &thread_of(block, thread_number() - lane);
    lanes[lane].lane_bounds[lane] = lanes[lane].time = lanes[lane].time + 1;
    unsigned present = __ballot_sync(mask, true);
    __syncwarp(mask);
#pragma unroll 1
    for (unsigned column = __popc(present & ((1U << lane) - 1)); column < LANES;
         column += __popc(present)) {
        unsigned bound = 0;
        for (unsigned left = present; left; left &= left - 1)
            bound = max(bound, lanes[__ffs(left) - 1].lane_bounds[column]);
        for (unsigned left = present; left; left &= left - 1)
            lanes[__ffs(left) - 1].lane_bounds[column] = bound;
    }
    __syncwarp(mask);
}

// A block's earliest miss ranks first, since it puts the threads out of step at each later barrier.
ICUDA_INLINE void report_missed(Block *block, Party waiting, Party absent) {
    unsigned elapsed = thread_of(block, thread_number()).block_bound - block->start;
    Wide major = block_number() << 32 | elapsed;
    Wide minor = Wide(waiting.site) << 40 | Wide(absent.thread) << 30 | Wide(waiting.thread) << 20 |
                 absent.site;
    report(ICUDA_BARRIER_MISSED, major, minor, 0, waiting, absent);
}

// Of the threads that have ended since the last barrier, finds one that worked on past this one.
ICUDA_INLINE void examine_exits(Block *block, Party waiting, unsigned past_site, unsigned line) {
    block->examined = block->exited;
    Party absent = {};
#pragma unroll 1
    for (unsigned number = thread_count(); number-- > 0;) {
        Thread &other = thread_of(block, number);
        if (!other.has_exited)
            continue;
        if (other.last_site > past_site && other.last_line >= line)
            absent = {number, other.last_site};
        other.last_site = 0;
    }
    if (absent.site)
        report_missed(block, waiting, absent);
}

ICUDA_HOOK void icuda_shadow_enter() {
    if (!icuda_shadow.state_count)
        return;
    if (thread_number() == 0 && !move_in())
        icuda_shadow.is_partial = 1;
    meet();
    if (Block *block = find_block()) {
        Thread &self = thread_of(block, thread_number());
        self.time = self.block_bound = block->start;
        self.has_exited = self.last_site = 0;
    }
}

ICUDA_HOOK void icuda_shadow_leave() {
    Block *block = find_block();
    if (!block)
        return;
    Thread &self = thread_of(block, thread_number());
    raise_to(block->clock, self.time);
    raise_to(own_warp(block).clock, self.time);
    self.has_exited = 1;
    __threadfence();
    if (atomicAdd(plain(block->exited), 1) + 1 == thread_count())
        move_out(block);
}

// Stands in for a barrier of the whole block, so threads at different ones meet here and none
// hangs. `may_differ` is for the form that allows that. What lies past the barrier and its loops
// has a site above `past_site`, on `line` or later. Returns the number of votes.
ICUDA_HOOK unsigned icuda_shadow_barrier(unsigned site, unsigned may_differ, unsigned past_site,
                                         unsigned line, unsigned vote) {
    Block *block = find_block();
    unsigned number = thread_number();
    if (block) {
        Thread &self = thread_of(block, number);
        raise_to(block->clock, self.time);
        Wide arrival = Wide(self.block_bound) << 32 | (LAST_THREAD - number) << 20 | site;
        if (block->first_at_barrier < arrival)
            atomicMax(plain(block->first_at_barrier), arrival);
    }
    unsigned votes = meet(vote);
    if (block) {
        Thread &self = thread_of(block, number);
        unsigned arrival = unsigned(block->first_at_barrier);
        Party first = {LAST_THREAD - (arrival >> 20), arrival & SITE_MASK};
        if (first.site != site && !may_differ)
            report_missed(block, first, {number, site});
        if (first.thread == number && block->exited != block->examined)
            examine_exits(block, first, past_site, line);
        self.block_bound = self.time = block->clock + 1;
        self.last_site = 0;
    }
    meet();
    return votes;
}

ICUDA_HOOK void icuda_shadow_sync_lanes(unsigned mask) {
    Block *block = find_block();
    if (block && mask == ~0U)
        order_warp(block);
    else if (block && mask >> thread_number() % LANES & 1)
        order_lanes(block, mask);
}

// Whole warps come to a named barrier. This one leaves there all that it is ordered after.
ICUDA_HOOK void icuda_shadow_arrive(unsigned id) {
    Block *block = find_block();
    if (!block)
        return;
    order_warp(block);
    volatile unsigned *left = block->barrier_bounds[id % ICUDA_SHADOW_BARRIERS];
    unsigned number = thread_number();
    raise_to(left[number / LANES], thread_of(block, number).time);
    raise_to(left[number % LANES], own_warp(block).bounds[number % LANES]);
    __threadfence_block();
    __syncwarp();
}

ICUDA_HOOK void icuda_shadow_depart(unsigned id) {
    Block *block = find_block();
    if (!block)
        return;
#pragma unroll 1
    for (unsigned warp = 0; warp < LANES; warp++)
        raise_to(own_warp(block).bounds[warp],
                 block->barrier_bounds[id % ICUDA_SHADOW_BARRIERS][warp]);
    __syncwarp();
}

} // namespace icuda::shadow
