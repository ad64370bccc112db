// rehearsal.h: a run of a checked twin that is then undone. Nothing else may be using the devices.
#pragma once
#include "runtime/check/snapshot.h"
#include "runtime/check/twin.h"

typedef struct {
    Twin *twin;
    const DeviceLaunch *launch;
    // Of const Allocation *: a first guess, which grows as the twin finds more.
    GPtrArray *writable;
    uint64_t most_bytes; // For the copy.
    double limit_s;      // For each run of the twin; 0 for none.
    bool saves_managed;  // Otherwise a write to managed memory cannot be undone.
    // The rehearsal's own; zero at first.
    Snapshot *snapshot;
    bool has_grown; // The twin has found memory to write that the last snapshot did not hold.
    cudaError_t status;
} Rehearsal;

// After all but the last, memory is as it was.
typedef enum {
    REHEARSAL_CLEAN,
    REHEARSAL_FINDING,      // `err` has the report.
    REHEARSAL_CUT_SHORT,    // By the limit or an interrupt, with nothing found until then.
    REHEARSAL_IRREVERSIBLE, // The launch writes what cannot be saved, or there is no room.
    REHEARSAL_REFUSED,      // The twin could not run.
    REHEARSAL_FAULT,        // The device has a fault, `status`.
} RehearsalOutcome;

// May be called again, for example with another limit.
RehearsalOutcome rehearsal_run(Rehearsal *rehearsal, Error *err);
// Undoes a run of the kernel itself, which has had a fault, on a device that can recover.
bool rehearsal_undo_fault(const Rehearsal *rehearsal);
// Frees the copy. The rest is the caller's.
void rehearsal_clear(Rehearsal *rehearsal);

// A twin's `should_stop` for an interrupt.
bool rehearsal_is_interrupted(void *unused);
