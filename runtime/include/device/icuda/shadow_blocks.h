// shadow_blocks.h: how a running block finds its part of the full check's state, and how findings
// are kept. No block ever waits for another to end.
#pragma once
#include <icuda/shadow_abi.h>

#define ICUDA_INLINE static __device__ __forceinline__
#define ICUDA_HOOK extern "C" __device__ __noinline__

extern "C" {
__device__ IcudaShadow icuda_shadow;
}

namespace icuda::shadow {

using Wide = unsigned long long;
using Block = volatile IcudaBlock;
using Thread = volatile IcudaThread;

constexpr unsigned LANES = ICUDA_SHADOW_LANES, LAST_THREAD = 1023, MOST_PROBES = 64;
constexpr unsigned SITE_MASK = (1U << ICUDA_SHADOW_SITE_BITS) - 1;

// The atomic functions take no volatile pointer.
template <class T> ICUDA_INLINE T *plain(volatile T &word) {
    return const_cast<T *>(&word);
}

ICUDA_INLINE void raise_to(volatile unsigned &word, unsigned value) {
    if (word < value)
        atomicMax(plain(word), value);
}

ICUDA_INLINE unsigned thread_number() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

ICUDA_INLINE unsigned thread_count() {
    return blockDim.x * blockDim.y * blockDim.z;
}

ICUDA_INLINE Wide block_number() {
    return (Wide(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

ICUDA_INLINE Thread &thread_of(Block *block, unsigned number) {
    return reinterpret_cast<Thread *>(block + 1)[number];
}

ICUDA_INLINE volatile IcudaTenant &tenant_at(unsigned probe) {
    unsigned row = (unsigned(block_number()) * 0x9e3779b1U >> 8) + probe;
    return reinterpret_cast<IcudaTenant *>(icuda_shadow.tenants)[row & icuda_shadow.tenant_mask];
}

ICUDA_INLINE volatile IcudaTenant *find_tenant() {
    if (!icuda_shadow.state_count)
        return nullptr;
#pragma unroll 1
    for (unsigned probe = 0; probe < MOST_PROBES; probe++)
        if (tenant_at(probe).block_plus_one == block_number() + 1)
            return &tenant_at(probe);
    return nullptr;
}

// Null if the block needs no state, or there was none left for it.
ICUDA_INLINE Block *find_block() {
    volatile IcudaTenant *tenant = find_tenant();
    return tenant ? reinterpret_cast<Block *>(tenant->state) : nullptr;
}

// Others take and return states during the search, so one round may miss the free one.
ICUDA_INLINE Block *claim_state() {
    unsigned count = icuda_shadow.state_count, first = unsigned(block_number()) % count;
#pragma unroll 1
    for (unsigned probe = 0; probe < 4 * count; probe++) {
        Wide address = icuda_shadow.states + (first + probe) % count * icuda_shadow.state_bytes;
        Block *block = reinterpret_cast<Block *>(address);
        if (!block->busy && !atomicExch(plain(block->busy), 1))
            return block;
    }
    return nullptr;
}

ICUDA_INLINE bool move_in() {
    Block *block = claim_state();
    if (!block)
        return false;
    __threadfence();
    block->start = block->clock + 1;
    block->exited = block->examined = block->has_own_ordering = 0;
#pragma unroll 1
    for (unsigned probe = 0; probe < MOST_PROBES; probe++)
        if (!atomicCAS(plain(tenant_at(probe).block_plus_one), 0, block_number() + 1)) {
            tenant_at(probe).state = reinterpret_cast<Wide>(block);
            return true;
        }
    block->busy = 0;
    return false;
}

ICUDA_INLINE void move_out(Block *block) {
    find_tenant()->block_plus_one = 0;
    __threadfence();
    block->busy = 0;
}

struct Party {
    unsigned thread, site;
};

ICUDA_INLINE bool outranks(Wide major, Wide minor, volatile IcudaFinding &kept) {
    Wide kept_major = kept.rank[0];
    if (major != kept_major)
        return major > kept_major;
    __threadfence();
    return minor > kept.rank[1];
}

// Keeps the finding with the lowest `major`, and then the lowest `minor`.
ICUDA_INLINE void report(IcudaFindingKind kind, Wide major, Wide minor, Wide place, Party first,
                         Party second) {
    volatile IcudaFinding &kept = icuda_shadow.findings[kind];
    unsigned together = __activemask();
    for (bool pending = true; __any_sync(together, pending);) {
        pending = pending && outranks(~major, ~minor, kept);
        if (!pending || atomicExch(plain(kept.lock), 1))
            continue;
        __threadfence();
        if (outranks(~major, ~minor, kept)) {
            kept.block = block_number();
            kept.place = place;
            kept.threads[0] = first.thread, kept.sites[0] = first.site;
            kept.threads[1] = second.thread, kept.sites[1] = second.site;
            kept.rank[1] = ~minor;
            __threadfence();
            kept.rank[0] = ~major;
        }
        __threadfence();
        kept.lock = 0;
    }
}

} // namespace icuda::shadow
