// ledger.h: the record of every allocation, in a memfd that the kernel process owns and the worker
// writes in, so that it survives the worker's death at any instant with no message for each change.
//
// Only descriptors travel. A new worker is sent an ASK_AWAIT_BLOCKS after each block's
// ASK_KEEP_BLOCK, and the ledger's descriptor before them all.
#pragma once
#include "runtime/shared/addresses.h"
#include "runtime/shared/allocation.h"
#include "runtime/shared/architecture.h"
#include "runtime/shared/error.h"

enum {
    LEDGER_LIVE_LIMIT = 250000,
    LEDGER_FREED_LIMIT = 4096,
    LEDGER_CAPACITY = LEDGER_LIVE_LIMIT + LEDGER_FREED_LIMIT,
};

enum { CHOICES_MAX_ATTRIBUTES = 1024 };

typedef struct {
    uint64_t kernel; // A digest of its symbol and its device; 0 in an unused entry.
    int attribute, value;
} AttributeChoice;

// What cells have asked of the devices, so that the next worker can ask for the same.
typedef struct {
    int device;                            // The current one of the cells' own thread.
    uint64_t peers[DEVICE_MAX_COUNT];      // For each device, a bit for each that it has access to.
    uint64_t pool_peers[DEVICE_MAX_COUNT]; // The same, for those whose default pool is open to it.
    AttributeChoice attributes[CHOICES_MAX_ATTRIBUTES];
    void
        *checkpoint; // What timed code is owed back (runtime/worker/measure/checkpoint.h), or NULL.
    _Atomic int gpu_arch; // Of the first GPU, once it is open; else 0. A draft cannot ask for it.
} Choices;

typedef struct {
    uint64_t last_serial, last_block;
    SlotRange range; // Empty until a worker has chosen it.
    SlotCursors cursors;
    bool has_warned; // That allocations will not outlive the worker.
    Choices choices;
    uint32_t used; // No record from here on has been written.
    // A record's `state` is written last. Pages that are never touched cost nothing.
    Allocation records[LEDGER_CAPACITY];
} Ledger;

// An empty ledger; `*fd` is the caller's.
Ledger *ledger_create(int *fd, Error *err);
Ledger *ledger_map(int fd); // NULL on failure.
void ledger_unmap(Ledger *ledger);
// How many records to look at, whatever a stray write has done to the ledger.
uint32_t ledger_used(const Ledger *ledger);
// Whether a record is live and of a kind that a later worker takes over.
bool ledger_outlives_worker(const Allocation *record);
// Lets this process hold a descriptor for each block of a full device.
void ledger_raise_descriptor_limit(void);
