// snapshot.h: a copy of some allocations, from which they can be put back as they were. It is made
// on the current device. One snapshot at a time may exist.
#pragma once
#include <driver_types.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Snapshot Snapshot;

// Copies `allocations` (const Allocation *) on `stream`, which is idle. NULL if they need more than
// `most_bytes`, or there is no room.
Snapshot *snapshot_take(const GPtrArray *allocations, uint64_t most_bytes, cudaStream_t stream);
// Puts them back, and waits for that.
cudaError_t snapshot_restore(const Snapshot *snapshot);
void snapshot_free(Snapshot *snapshot); // Accepts NULL.
// Waits until the device has wiped the room of those that were freed, which would slow a kernel.
// The room is not held over the kernel's run instead, since a library may need it at any moment.
void snapshot_wait_for_quiet(void);
// Frees the memory that is kept from one small snapshot for the next.
void snapshot_trim(void);
