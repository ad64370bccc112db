// shadow_abi.h: the state of the full check on the device, which the worker lays out and reads back
// and the hooks of shadow.h keep. C includes it too.
#pragma once

enum {
    ICUDA_SHADOW_ARRAYS = 64,
    ICUDA_SHADOW_SITE_BITS = 20,
    ICUDA_SHADOW_LANES = 32,
    ICUDA_SHADOW_BARRIERS = 16,
};

// What an access is to the search for races.
typedef enum {
    ICUDA_READ,
    ICUDA_WRITE,
    ICUDA_ATOMIC,
    ICUDA_PEEK, // An atomic load, or a compare-and-swap, whose loop starts with a plain read.
    ICUDA_UNRACED,
} IcudaAccessKind;

// The bits of a hook's `what`. Its low ones are an IcudaAccessKind, and its high ones the size.
enum {
    ICUDA_KIND_MASK = 7,
    ICUDA_IN_SHARED = 1 << 3,
    ICUDA_IN_GLOBAL = 1 << 4, // With neither, the address is generic.
    ICUDA_NEEDS_SHARED_VALUE = 1 << 5,
    ICUDA_NEEDS_GLOBAL_VALUE = 1 << 6,
    ICUDA_GIVES_VALUE = 1 << 7,
    ICUDA_ORDERS = 1 << 8,        // Threads may wait for each other through it.
    ICUDA_MAY_BE_MERGED = 1 << 9, // The compiler may have made one store of two in the source.
    ICUDA_BYTES_SHIFT = 16,
};

// One access. Time is logical: it moves on whenever a thread synchronises.
typedef struct {
    unsigned time;
    unsigned thread : 10;
    unsigned of_own_value : 1; // A read of what this thread has itself written.
    unsigned site : ICUDA_SHADOW_SITE_BITS;
} __attribute__((aligned(8))) IcudaStamp;

// The history of one granule of shared memory.
typedef struct {
    unsigned lock, written_at;
    // What the latest writers wrote, who they were, and whether one of them wrote another value.
    unsigned value, lanes, warps, varied;
    // For each kind, the lowest and the highest thread among those that nothing orders. Whatever
    // group of neighbours has synchronised with both has synchronised with all between.
    IcudaStamp extremes[ICUDA_UNRACED][2];
} IcudaCell;

typedef struct {
    unsigned time;
    // An access is ordered before this thread if its time is below the bound that applies to it.
    unsigned block_bound, warp_bound, lane_bounds[ICUDA_SHADOW_LANES];
    unsigned has_exited;
    unsigned last_site, last_line; // Of its last access since a barrier; or zeros.
} IcudaThread;

typedef struct {
    unsigned clock, bounds[ICUDA_SHADOW_LANES]; // For the other warps, from named barriers.
} IcudaWarp;

// The state of one running block. Its threads follow it, and then its cells. Time goes on from one
// block to the next, so nothing is cleared between them.
typedef struct {
    unsigned long long first_at_barrier;
    unsigned busy, clock, start, exited, examined;
    unsigned has_own_ordering; // Its races cannot be told.
    IcudaWarp warps[ICUDA_SHADOW_LANES];
    unsigned barrier_bounds[ICUDA_SHADOW_BARRIERS][ICUDA_SHADOW_LANES];
} IcudaBlock;

// A row of the hash table through which a block finds its state.
typedef struct {
    unsigned long long block_plus_one, state;
} IcudaTenant;

// A global allocation, with a bit for each byte that is set once it has been written.
typedef struct {
    unsigned long long begin, end, bits;
} IcudaWatched;

typedef struct {
    unsigned address, bytes;
    unsigned offset; // In a layout that is the same on every device.
} IcudaSharedArray;

// In order of precedence, since each can be the cause of the later ones.
typedef enum {
    ICUDA_BARRIER_MISSED,
    ICUDA_RACE,
    ICUDA_UNWRITTEN_SHARED,
    ICUDA_UNWRITTEN_GLOBAL,
    ICUDA_FINDING_KINDS,
} IcudaFindingKind;

// Of all the findings of a kind, that of the highest rank is kept, whichever came first.
typedef struct {
    unsigned long long rank[2]; // Zeros if there is none.
    unsigned long long block, place;
    unsigned threads[2], sites[2];
    unsigned lock;
} IcudaFinding;

typedef struct {
    unsigned long long states, state_bytes, cells_offset, tenants, watched;
    unsigned state_count, tenant_mask, watched_count, array_count, granule_shift;
    unsigned is_partial;
    IcudaSharedArray arrays[ICUDA_SHADOW_ARRAYS];
    IcudaFinding findings[ICUDA_FINDING_KINDS];
} IcudaShadow;
