// pool.h: the physical blocks behind allocations, and their mappings. Not thread-safe.
//
// Allocations that fit a page share one-page blocks: each maps the whole block in its own slot, and
// uses its own part. A larger one has a block to itself.
#pragma once
#include "runtime/device/device.h"
#include "runtime/shared/ledger.h"
#include "runtime/shared/messages.h"

// In a shared block, this much before and after each allocation belongs to no other.
enum { POOL_RED_ZONE_BYTES = 512 };
// What cudaMalloc gives in practice, and what a texture needs.
enum { POOL_ALIGNMENT_BYTES = 512 };

// Empty blocks are kept for reuse, up to this much in all.
enum { POOL_SPARE_BYTES = 256 << 20 };

typedef struct Pool Pool;

// With `has_keeper`, the kernel process is told of each block that comes or goes.
Pool *pool_new(Ledger *ledger, bool has_keeper);
// Learns of an earlier worker's block from its keep_block note. Takes `fd`.
void pool_inherit(Pool *pool, BlockNote note, int fd);

// Gives `allocation`, whose device and size are set, a place in a block and a mapped address.
// cudaErrorNotSupported if there is no slot for it, or the device cannot map blocks.
cudaError_t pool_place(Pool *pool, const Device *device, Allocation *allocation);
// Maps an earlier worker's allocation where it was.
cudaError_t pool_restore(Pool *pool, const Device *device, const Allocation *allocation);
// Unmaps an allocation. A few emptied blocks are kept, so that allocating in a loop is quick.
void pool_remove(Pool *pool, const Device *device, const Allocation *allocation);
// Lets go of every empty block. True if any block has been let go since the last call: its memory
// is not free until the kernel process has acted on that.
bool pool_trim(Pool *pool, const Device *device);
