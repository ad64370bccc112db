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
// Frees the memory that is kept from one small snapshot for the next.
void snapshot_trim(void);
