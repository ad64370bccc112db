// slice.h: the instructions that a kernel's addresses, and the branches around its accesses, depend
// on. A twin is these, with a test in place of each access.
#pragma once
#include "runtime/shared/twin/facts.h"

typedef enum {
    SLICE_BOUNDS,    // For a proof: whatever comes from memory or from a call is unknown.
    SLICE_ADDRESSES, // With the loads that feed them, and the stores that can feed those loads.
    SLICE_SCREEN,    // And with the branches around barriers, for screen_code.h.
    SLICE_WHOLE,     // With every access, barrier and printf.
} SliceKind;

typedef enum {
    FATE_DROPPED,
    FATE_ASSUMED, // A wait for an mbarrier that guards nothing in the slice: it succeeds at once.
    FATE_KEPT,
} Fate;

typedef struct {
    const KernelFacts *facts;
    SliceKind kind;
    SourceSet aliased; // The sources that were taken to lead into one array.
    Fate **fates;      // By function, then by instruction.
    bool **uses_byte;  // By the kernel's parameter, then by byte.
    // Global memory. A kept store goes to a private copy, which is needed for each array that is
    // in both `feeding` and `fed`; elsewhere it is dropped.
    SourceSet reads, feeding, fed;
    bool stores_globally;
    GPtrArray *variables; // The module's constant and static ones that it reads.
    bool is_unsteady;     // It reads a clock, a texture or the like, so it may differ at each run.
    bool polls;           // It may wait for the host or for another stream.
    bool allocates, has_calls, calls_pointers;
    bool has_open_stack;  // The compiler cannot know how deep its calls go.
    const char *obstacle; // Why it cannot be run, or NULL.
} Slice;

// Borrows `facts`.
Slice *slice_new(const KernelFacts *facts, SliceKind kind, SourceSet aliased);
void slice_free(Slice *slice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slice, slice_free)

// Whether only a run can tell which arrays need a copy, since pointers from memory lead to them.
bool slice_discovers(const Slice *slice);
// Whether a run can end with no verdict, so that the host must wait for it and see.
bool slice_may_stop(const Slice *slice);
