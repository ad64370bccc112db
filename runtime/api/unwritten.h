// unwritten.h: the elements of an array that nothing has written, and the words for them. Only
// whole elements count, so a struct's padding does not. Safe from any thread.
#pragma once
#include "runtime/base/running.h"
#include "runtime/check/written.h"

// Element [i][j] is at base + i * stride_bytes[0] + j * stride_bytes[1]. Rank 0 is one element.
typedef struct {
    uint64_t base, element_bytes;
    int rank;
    uint64_t extents[ALLOCATION_MAX_RANK];
    int64_t stride_bytes[ALLOCATION_MAX_RANK];
} Lattice;

typedef struct {
    Lattice lattice;
    uint64_t count;
    // Both are NULL if `count` is 0.
    GArray *stretches; // Of Stretch, in order. They hold those elements, and no part of any other.
    GArray *boxes;     // Their indices.
} Unwritten;

// Those of an array in any memory. There are none with checks off.
Unwritten unwritten_find(const Lattice *lattice);
// Those that lie within `gaps`, which is Stretches in order, or NULL.
Unwritten unwritten_among(const Lattice *lattice, const GArray *gaps);
void unwritten_clear(Unwritten *unwritten);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Unwritten, unwritten_clear)

// Whether `address` lies within `gaps`, which may be NULL.
bool unwritten_holds(const GArray *gaps, uint64_t address);

// For a `count` above 0: "c[768:1000] was never written".
char *unwritten_describe(const Unwritten *unwritten, const char *label);
// Warns of a line that uses them, with `headline` and a likely cause.
void unwritten_warn(const Unwritten *unwritten, const char *headline, Site site);

// What a copy to the host reads: `slices` of `rows` of `width` bytes.
typedef struct {
    const char *call;
    Site site;
    uint64_t start, width, rows, pitch, slices, slice_pitch;
} CopySource;

// Warns if that has such elements. It lies within `allocation`.
void unwritten_examine_copy(const Allocation *allocation, const CopySource *source);
