// allocation.h: what is known of one allocation. It holds no host pointer, as it outlives the
// worker that made it.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "runtime/include/host/icuda/abi.h"
#include "runtime/shared/places.h"

typedef enum {
    ALLOCATION_PLAIN,    // cudaMalloc and its kin.
    ALLOCATION_ARRAY,    // %array.
    ALLOCATION_VARIABLE, // The storage of a __device__ or __constant__ variable.
    // The kinds from here on die with the worker, unless they are `is_lasting`.
    ALLOCATION_INTERNAL, // The runtime's own scratch memory.
    ALLOCATION_PINNED,
    ALLOCATION_MANAGED,
    ALLOCATION_POOLED, // From one of the driver's pools.
} AllocationKind;

typedef enum { ALLOCATION_UNUSED, ALLOCATION_LIVE, ALLOCATION_FREED } AllocationState;

enum { ALLOCATION_MAX_RANK = 4 };

// The type and shape of a named array, which belong to its memory.
typedef struct {
    int rank; // 0 if the memory has no layout.
    uint64_t shape[ALLOCATION_MAX_RANK];
    bool column_major;
    uint64_t element_size; // With `scalar` and `lanes`, as in IcudaElement.
    IcudaScalar scalar;
    int lanes;
    char type[256]; // The element's C++ spelling.
} ArrayLayout;

typedef struct {
    AllocationState state;
    AllocationKind kind;
    bool is_lasting;         // Internal memory that a later worker takes over, and must free.
    bool is_unowned;         // No name's end will free it, so the end of its last loan does.
    bool is_of_default_pool; // Plain memory that cudaMallocAsync gave in place of that pool's.
    bool is_unshared;        // Device memory with no descriptor, which no other process can map.
    unsigned loans;          // As in loan.h.
    int device;
    uint64_t address, size;
    uint64_t pitch;  // From cudaMallocPitch; else 0.
    uint64_t serial; // Grows with each allocation, and never repeats.
    Site site;       // 0 if an earlier worker made it.
    char where[256]; // "In[2]:5", or "" if unknown.
    char freed_where[256];
    char name[256];   // Of a device variable, or what an array was declared as; else "".
    uint32_t version; // Of the definition that a device variable's value belongs to; may be 0.
    ArrayLayout layout;
    uint64_t block, block_offset; // The physical block's id (0 for none), and the place in it.
} Allocation;

// Whether it holds a __device__, __constant__ or __managed__ variable.
static inline bool allocation_is_variable(const Allocation *allocation) {
    return allocation->kind == ALLOCATION_VARIABLE ||
           (allocation->kind == ALLOCATION_MANAGED && allocation->name[0]);
}

// Whether host code can read and write it.
static inline bool allocation_is_host_visible(const Allocation *allocation) {
    return allocation->kind == ALLOCATION_PINNED || allocation->kind == ALLOCATION_MANAGED;
}
