// memory.h: the worker's allocator of device memory, which outlives it. Safe from any thread.
//
// An `Allocation` is borrowed. It is always safe to read, and describes the same memory until long
// after that is freed (pinned, managed and pooled memory: until it is freed).
#pragma once
#include <driver_types.h>
#include <stdint.h>

#include "runtime/base/running.h"
#include "runtime/shared/error.h"
#include "runtime/shared/ledger.h"

// The worker calls this first of all, before anything else reads `socket`: it receives what
// memory_keeper_hand_over sends. Needs no device. False if the kernel process has gone. A process
// that never calls it has memory that dies with it.
bool memory_adopt(int socket);
// Maps what earlier workers left at its old addresses. The worker calls it before it serves each
// request. It costs nothing, and opens no device, when there is nothing left to map. It fails
// once at most: the device does not open, or `err` names what could not be mapped and is lost.
bool memory_restore(Error *err);

typedef struct {
    AllocationKind kind;
    uint64_t size; // May be 0, which still gives an address of its own.
    uint64_t pitch;
    unsigned flags; // As for cudaHostAlloc or cudaMallocManaged; 0 is the default of either.
    Site site;
    const char *name;          // Optional; copied.
    const ArrayLayout *layout; // Optional; copied.
    bool is_lasting, is_unowned, is_of_default_pool;
    uint64_t address; // Of pooled memory, which is only recorded here, and never waited for.
} MemoryRequest;

// Allocates on the current device, aligned to 512 bytes, and not cleared. Any failure fills in
// `err`: cudaErrorMemoryAllocation is an OutOfMemory that names the largest holders.
cudaError_t memory_allocate(const MemoryRequest *request, uint64_t *address, Error *err);
// `reclaim` is asked to free the runtime's spare memory before a user's allocation is refused. It
// returns whether there was any.
void memory_set_reclaimer(bool (*reclaim)(void));
// Frees an allocation of any kind, once its device has finished all queued work. An address that is
// not the start of a live one is cudaErrorInvalidValue, and `err` says what it is instead.
cudaError_t memory_free(uint64_t address, Site site, Error *err);
// As memory_free, for an array whose name has ended. One that is on loan is left for its last loan.
cudaError_t memory_disown(const Allocation *allocation, Site site, Error *err);
// Adds `change` to its loans, and returns their count.
unsigned memory_count_loans(const Allocation *allocation, int change);
// Until it is called with 0, memory_free leaves the user's allocations up to `serial` alone, and
// reports success. Returns the first that it has spared since the last call, or NULL.
const Allocation *memory_protect(uint64_t serial);
// How many allocations, other than the runtime's own, this worker has freed.
uint64_t memory_free_count(void);
// Counts a free of device memory that is not in the ledger.
void memory_note_foreign_free(void);
// Replaces the layout of the live allocation that starts at `address`; false if there is none.
bool memory_set_layout(uint64_t address, const ArrayLayout *layout);
void memory_set_version(const Allocation *allocation, uint32_t version);
// The size of a device's live allocations that are `is_of_default_pool`.
uint64_t memory_default_pool_bytes(int ordinal);
// As cudaMemGetInfo. What has been freed counts as free.
cudaError_t memory_info(size_t *free_bytes, size_t *total_bytes);

// The live allocation that holds `address` (or is empty and starts there), or NULL.
const Allocation *memory_find(uint64_t address);
// The same among the last few thousand that were freed. Pinned and managed ones are not remembered.
const Allocation *memory_find_freed(uint64_t address);
// The live allocation that is closest to `address`, however far; NULL if there is none.
const Allocation *memory_nearest(uint64_t address);
// A new array of the live allocations (const Allocation *), oldest first.
GPtrArray *memory_list(void);
// Every allocation so far has a serial up to this, and every later one a greater.
uint64_t memory_last_serial(void);

// The worker's own, which never move. A stray write may have changed them.
Choices *memory_choices(void);

// Device memory for the runtime's own work, whose failures are not the user's errors.

// On the current device; 0 if there is no room.
uint64_t memory_allocate_own(uint64_t bytes);
// Frees an allocation of any kind, and accepts 0. That fails only on a device with a fault, which
// the cell's end reports.
void memory_free_quietly(uint64_t address);
