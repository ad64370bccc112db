// bounds_table.h: the table on a device from which a twin's quick tests take their bounds. The host
// keeps only the entries that are in use, and sends only those that change.
#pragma once
#include <driver_types.h>
#include <glib.h>

#include "runtime/memory/slots.h"

enum { BOUNDS_TABLE_BYTES = SLOT_COUNT * sizeof(SlotBounds) };

// Starts as all zeros.
typedef struct {
    uint64_t address; // 0 until it is opened, and after a failure.
    GArray *held;     // What the device has there.
    GPtrArray *sent;  // The sources of the latest copies, which may still be queued.
} BoundsTable;

// Both queue their work on `stream`.

// Empties the memory at `address`, and makes it the table's.
cudaError_t bounds_table_open(BoundsTable *table, uint64_t address, cudaStream_t stream);
// Makes it hold `allocations`, of SlotBounds, whose `begin` may have TWIN_READ_ONLY.
cudaError_t bounds_table_update(BoundsTable *table, const GArray *allocations, cudaStream_t stream);
