// ledger.h: the record of every allocation, in a memfd that the kernel process owns and the worker
// writes in, so that it survives the worker's death at any instant with no message for each change.
//
// Only descriptors travel. From the worker (runtime/base/uplink.h):
//     keep_block     {"block": id, "bytes", "device"} with its descriptor, before a record uses it
//     release_block  {"block": id}
//     await_blocks   a call; the answer means that the earlier notes have been acted on
// To a new worker: {"blocks": count} with the ledger, then each block's keep_block note again.
#pragma once
#include "runtime/base/error.h"
#include "runtime/memory/allocation.h"
#include "runtime/memory/choices.h"
#include "runtime/memory/slots.h"

#define LEDGER_KEEP_BLOCK "keep_block"
#define LEDGER_RELEASE_BLOCK "release_block"
#define LEDGER_AWAIT_BLOCKS "await_blocks"

enum {
    LEDGER_LIVE_LIMIT = 250000,
    LEDGER_FREED_LIMIT = 4096,
    LEDGER_CAPACITY = LEDGER_LIVE_LIMIT + LEDGER_FREED_LIMIT,
};

typedef struct {
    uint64_t last_serial, last_block;
    SlotCursors cursors;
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
