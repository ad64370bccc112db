// tally.h: one kernel's counts so far, by line and array. A run adds to its fresh counts, which are
// then scaled to the launch that they stand for.
#pragma once
#include "runtime/shared/profile.h"

typedef struct {
    ProfileAccess total;
    struct {
        uint64_t requests, lanes, bytes, cost, ideal, collisions;
    } fresh;
    Pattern worst;
    unsigned worst_excess;
    GHashTable *patterns; // A set of Pattern, for shared memory.
} AccessTally;

typedef struct {
    KernelProfile kernel; // But for its lists.
    GHashTable *lines;    // From a place to its ProfileLine.
    GPtrArray *accesses;  // Of AccessTally.
} Tally;

Tally *tally_new(void);
void tally_free(Tally *tally);

// `place` is interned in both. The second has the members of `wanted` that are not counts.
ProfileLine *tally_line(Tally *tally, const char *place);
AccessTally *tally_access(Tally *tally, const ProfileAccess *wanted);
// `origin` is the address of the array's start.
void tally_request(AccessTally *access, const WarpRequest *request, uint64_t origin);
// With a `scale` of 0 it drops them.
void tally_take_fresh(Tally *tally, double scale);

// Every count times `scale`.
KernelProfile tally_finish(const Tally *tally, double scale, Store *store);
