// memory_keeper.h: the kernel process's hold on device memory. It owns the ledger, which workers
// write in directly, and a descriptor for each physical block, so both outlive any worker.
//
// For each worker: hand over as the first thing on its channel, offer every message from it to
// memory_keeper_serve, and when it dies read its channel to the end, offering those messages too.
#pragma once
#include "runtime/shared/addresses.h"
#include "runtime/shared/allocation.h"
#include "runtime/shared/error.h"
#include "runtime/shared/messages.h"

typedef struct MemoryKeeper MemoryKeeper;

// Raises this process's limit on open files. NULL if the ledger cannot be made.
MemoryKeeper *memory_keeper_new(Error *err);
void memory_keeper_free(MemoryKeeper *keeper); // Lets go of all the memory. Accepts NULL.

// Sends what memory_adopt (runtime/memory/memory.h) receives. The last worker must have gone. With
// many blocks it waits for the new worker to read. False if that has gone too.
bool memory_keeper_hand_over(MemoryKeeper *keeper, int socket);

// Takes `fd`, or -1. False if `ask` is not about blocks.
bool memory_keeper_serve(MemoryKeeper *keeper, const Ask *ask, int fd);

uint64_t memory_keeper_block_bytes(const MemoryKeeper *keeper);
int memory_keeper_gpu_arch(const MemoryKeeper *keeper);
// A block's descriptor, which is borrowed, and its size; -1 if the device could not share it.
int memory_keeper_find_block(const MemoryKeeper *keeper, uint64_t id, uint64_t *bytes);

// A new array of the user's live allocations (Allocation) that no later worker will have: pinned
// and managed memory, and any that the device could not share. Ask before the next hand-over.
GArray *memory_keeper_losses(const MemoryKeeper *keeper);
// Where the workers map device memory.
SlotRange memory_keeper_range(const MemoryKeeper *keeper);
