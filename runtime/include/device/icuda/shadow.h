// shadow.h: the device's side of the full check. The worker compiles it once, and joins its hooks
// to each twin. They never touch the user's memory, so an address may be anything.
#pragma once
#include <icuda/shadow_order.h>

namespace icuda::shadow {

using Cell = volatile IcudaCell;

struct Access {
    unsigned what, site;
    Wide value;
    unsigned lead, span; // The value that it is part of starts `lead` bytes before it.

    __device__ __forceinline__ unsigned kind() const {
        return what & ICUDA_KIND_MASK;
    }
    __device__ __forceinline__ unsigned bytes() const {
        return what >> ICUDA_BYTES_SHIFT;
    }
};

ICUDA_INLINE void report_unwritten(IcudaFindingKind kind, Wide place, unsigned site) {
    Party reader = {thread_number(), site};
    report(kind, place, block_number() << 30 | reader.thread << 20 | site, place, reader, {});
}

// Global memory

ICUDA_INLINE const IcudaWatched *find_watched(Wide address) {
    auto *watched = reinterpret_cast<const IcudaWatched *>(icuda_shadow.watched);
    for (unsigned low = 0, high = icuda_shadow.watched_count; low < high;) {
        unsigned middle = (low + high) / 2;
        if (address < watched[middle].begin)
            high = middle;
        else if (address >= watched[middle].end)
            low = middle + 1;
        else
            return &watched[middle];
    }
    return nullptr;
}

ICUDA_INLINE void access_global(Wide address, Access access) {
    const IcudaWatched *watched = find_watched(address);
    if (!watched)
        return;
    auto *bits = reinterpret_cast<volatile unsigned *>(watched->bits);
    Wide offset = address - watched->begin;
    if (access.what & ICUDA_GIVES_VALUE) { // Being aligned, it lies within one word of bits.
        unsigned mask = unsigned((1ULL << access.bytes()) - 1) << offset % 32;
        if (~bits[offset / 32] & mask)
            atomicOr(plain(bits[offset / 32]), mask);
    }
    if (!(access.what & ICUDA_NEEDS_GLOBAL_VALUE))
        return;
    Wide end = min(offset + access.span - access.lead, watched->end - watched->begin);
#pragma unroll 1
    for (Wide byte = offset - min(offset, Wide(access.lead)); byte < end; byte++)
        if (bits[byte / 32] >> byte % 32 & 1)
            return;
    report_unwritten(ICUDA_UNWRITTEN_GLOBAL, address, access.site);
}

// Shared memory

ICUDA_INLINE Cell &cell_at(Block *block, unsigned offset) {
    Wide cells = reinterpret_cast<Wide>(block) + icuda_shadow.cells_offset;
    return reinterpret_cast<Cell *>(cells)[offset >> icuda_shadow.granule_shift];
}

union StampBits { // The NVRTC of early CUDA 12 has no __builtin_bit_cast.
    Wide word;
    IcudaStamp stamp;
};

ICUDA_INLINE IcudaStamp load(const volatile IcudaStamp &stamp) {
    return StampBits{reinterpret_cast<const volatile Wide &>(stamp)}.stamp;
}

ICUDA_INLINE void store(volatile IcudaStamp &stamp, IcudaStamp value) {
    StampBits bits;
    bits.stamp = value;
    reinterpret_cast<volatile Wide &>(stamp) = bits.word;
}

// The access that a new one races with, if `time` is not 0.
struct Rival {
    IcudaStamp stamp = {};
    Wide rank = ~0ULL;
    unsigned offset = 0;
};

// One granule's part of an access, under the cell's lock.
struct Visit {
    Block *block;
    Cell &cell;
    unsigned offset;
    IcudaStamp stamp;
    Rival &rival;

    // The pair that is furthest apart is seen in whatever order the threads come.
    __device__ __forceinline__ void consider(IcudaStamp other) {
        unsigned low = min(unsigned(other.thread), unsigned(stamp.thread));
        unsigned high = max(unsigned(other.thread), unsigned(stamp.thread));
        Wide rank = Wide(offset) << 42 | Wide(low) << 32 | (LAST_THREAD - high) << 22 |
                    (other.site + stamp.site) << 1 |
                    ((other.thread == low) == (other.site > stamp.site));
        if (rank < rival.rank)
            rival = {other, rank, offset};
    }

    __device__ __forceinline__ void race_with(unsigned kind, bool spare_own_values = false) {
#pragma unroll 1
        for (int end = 0; end < 2; end++) {
            IcudaStamp other = load(cell.extremes[kind][end]);
            if (!happened_before(block, other) && !(spare_own_values && other.of_own_value))
                consider(other);
        }
    }

    // Whether this thread has made such an access since it last synchronised.
    __device__ __forceinline__ bool repeats(unsigned kind) const {
        IcudaStamp low = load(cell.extremes[kind][0]), high = load(cell.extremes[kind][1]);
        return (low.thread == stamp.thread && low.time == stamp.time) ||
               (high.thread == stamp.thread && high.time == stamp.time);
    }

    __device__ __forceinline__ void remember(unsigned kind) {
        IcudaStamp low = stamp, high = stamp;
#pragma unroll 1
        for (int end = 0; end < 2; end++) {
            IcudaStamp other = load(cell.extremes[kind][end]);
            if (happened_before(block, other))
                continue;
            low = other.thread < low.thread ? other : low;
            high = other.thread > high.thread ? other : high;
        }
        store(cell.extremes[kind][0], low);
        store(cell.extremes[kind][1], high);
    }

    __device__ __forceinline__ void read() {
        stamp.of_own_value = !cell.varied && cell.lanes >> stamp.thread % LANES & 1 &&
                             cell.warps >> stamp.thread / LANES & 1 &&
                             cell.written_at >= thread_of(block, stamp.thread).block_bound;
        if (!stamp.of_own_value)
            race_with(ICUDA_WRITE);
        race_with(ICUDA_ATOMIC);
    }

    __device__ __forceinline__ void write(unsigned value, unsigned lanes, bool again) {
        bool same = value == cell.value && !cell.varied;
        race_with(ICUDA_READ, same);
        race_with(ICUDA_ATOMIC);
        race_with(ICUDA_PEEK);
        if (!same)
            race_with(ICUDA_WRITE);
        bool alone = !again && happened_before(block, load(cell.extremes[ICUDA_WRITE][0])) &&
                     happened_before(block, load(cell.extremes[ICUDA_WRITE][1]));
        cell.varied = !alone && !same;
        cell.lanes = (alone ? 0 : cell.lanes) | lanes;
        cell.warps = (alone ? 0 : cell.warps) | 1U << stamp.thread / LANES;
        cell.value = value;
    }

    __device__ __forceinline__ void run(unsigned kind, unsigned value, unsigned lanes) {
        bool again = repeats(kind);
        if (kind == ICUDA_WRITE)
            write(value, lanes, again);
        if (again)
            return;
        if (kind == ICUDA_READ)
            read();
        if (kind == ICUDA_ATOMIC)
            race_with(ICUDA_READ);
        if (kind == ICUDA_ATOMIC || kind == ICUDA_PEEK)
            race_with(ICUDA_WRITE);
        remember(kind);
    }
};

ICUDA_INLINE void report_race(Rival rival, unsigned site) {
    Party self = {thread_number(), site}, other = {rival.stamp.thread, rival.stamp.site};
    bool is_lower = self.thread < other.thread;
    report(ICUDA_RACE, block_number(), rival.rank, rival.offset, is_lower ? self : other,
           is_lower ? other : self);
}

// Of the lanes that do the very same thing, the two at the ends stand for all. The loop over the
// lock stays converged, so no lane waits for one of its own warp that is not running.
ICUDA_INLINE void look_for_races(Block *block, unsigned offset, Access access) {
    unsigned together = __activemask(), number = thread_number(), lane = number % LANES;
    unsigned alike = __match_any_sync(together, Wide(offset) << 32 | access.site) &
                     __match_any_sync(together, access.value);
    bool is_end = lane == __ffs(alike) - 1 || lane == 31 - __clz(alike);
    unsigned granule = 1U << icuda_shadow.granule_shift;
    IcudaStamp stamp = {thread_of(block, number).time, number, 0, access.site};
    Rival rival;
    for (unsigned done = is_end ? 0 : access.bytes();
         __any_sync(together, done < access.bytes());) {
        Cell &cell = cell_at(block, offset + done);
        if (done >= access.bytes() || atomicExch(plain(cell.lock), 1))
            continue;
        __threadfence_block();
        Wide value = access.value >> done % 8 * 8 & ((1ULL << 8 * granule) - 1);
        Visit{block, cell, offset + done, stamp, rival}.run(access.kind(), unsigned(value), alike);
        __threadfence_block();
        cell.lock = 0;
        done += granule;
    }
    if (rival.stamp.time && !block->has_own_ordering)
        report_race(rival, access.site);
}

ICUDA_INLINE const IcudaSharedArray *find_array(unsigned address, unsigned bytes) {
#pragma unroll 1
    for (unsigned i = 0; i < icuda_shadow.array_count; i++) {
        const IcudaSharedArray &array = icuda_shadow.arrays[i];
        if (address >= array.address && Wide(address - array.address) + bytes <= array.bytes)
            return &array;
    }
    return nullptr;
}

ICUDA_INLINE bool is_any_written(Block *block, unsigned begin, unsigned end) {
#pragma unroll 1
    for (unsigned offset = begin; offset < end; offset += 1U << icuda_shadow.granule_shift)
        if (cell_at(block, offset).written_at >= block->start)
            return true;
    return false;
}

ICUDA_INLINE void access_shared(Block *block, unsigned address, Access access) {
    if (access.what & ICUDA_ORDERS) {
        block->has_own_ordering = icuda_shadow.is_partial = 1;
        __threadfence_block();
    }
    const IcudaSharedArray *array = find_array(address, access.bytes());
    if (!array)
        return;
    unsigned inner = address - array->address, offset = array->offset + inner;
    if (access.what & ICUDA_NEEDS_SHARED_VALUE &&
        !is_any_written(block, offset - min(inner, access.lead),
                        array->offset + min(inner + access.span - access.lead, array->bytes)))
        report_unwritten(ICUDA_UNWRITTEN_SHARED, offset, access.site);
    if (access.kind() != ICUDA_UNRACED)
        look_for_races(block, offset, access);
    if (!(access.what & ICUDA_GIVES_VALUE))
        return;
#pragma unroll 1
    for (unsigned done = 0; done < access.bytes(); done += 1U << icuda_shadow.granule_shift)
        cell_at(block, offset + done).written_at = thread_of(block, thread_number()).time;
}

// A thread that stores a default and returns at once may share its store with the kernel's last
// line, so that alone is no sign of having skipped a barrier.
ICUDA_INLINE void note_progress(Block *block, Access access, unsigned line) {
    Thread &self = thread_of(block, thread_number());
    if (access.what & ICUDA_MAY_BE_MERGED && self.block_bound == block->start)
        return;
    self.last_site = access.site;
    self.last_line = line;
}

// Only the device can tell where a shared array is.
ICUDA_HOOK void icuda_shadow_place(unsigned array, unsigned address) {
    if (icuda_shadow.arrays[array].address != address)
        icuda_shadow.arrays[array].address = address;
}

ICUDA_HOOK void icuda_shadow_access(Wide address, Wide value, unsigned what, unsigned site,
                                    unsigned line, unsigned lead, unsigned span) {
    Access access = {what, site, value, lead, span};
    Block *block = find_block();
    if (block)
        note_progress(block, access, line);
    const void *generic = reinterpret_cast<const void *>(address);
    if (!(what & (ICUDA_IN_SHARED | ICUDA_IN_GLOBAL)) && __isShared(generic)) {
        address = __cvta_generic_to_shared(generic);
        what |= ICUDA_IN_SHARED;
    }
    if (!(what & ICUDA_IN_SHARED))
        access_global(address, access);
    else if (block)
        access_shared(block, unsigned(address), access);
}

// Taking their addresses keeps the hooks, and keeps their parameters as they are written.
extern "C" __global__ void icuda_shadow_keep(void **hooks) {
    hooks[0] = reinterpret_cast<void *>(icuda_shadow_enter);
    hooks[1] = reinterpret_cast<void *>(icuda_shadow_leave);
    hooks[2] = reinterpret_cast<void *>(icuda_shadow_barrier);
    hooks[3] = reinterpret_cast<void *>(icuda_shadow_sync_lanes);
    hooks[4] = reinterpret_cast<void *>(icuda_shadow_arrive);
    hooks[5] = reinterpret_cast<void *>(icuda_shadow_depart);
    hooks[6] = reinterpret_cast<void *>(icuda_shadow_place);
    hooks[7] = reinterpret_cast<void *>(icuda_shadow_access);
}

} // namespace icuda::shadow
