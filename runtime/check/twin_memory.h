// twin_memory.h: the memory that twins use on the current device. One thread at a time may call
// these.
#pragma once
#include <driver_types.h>

#include "runtime/check/reachable.h"
#include "runtime/shared/twin/twin_abi.h"

// The room of the twins of one stream, which run one after another.
typedef struct Bay Bay;

typedef struct {
    GArray *reachable; // From reachable_ranges.
    GArray *copied;    // Of guint, in order: those of its ranges that get a private copy.
    uint64_t heap_bytes, stack_bytes;
    bool is_marked; // The run leaves marks on the ranges.
} Layout;

// `owner` is a stream, or anything else whose twins do not overlap. It has the bay for the cell.
Bay *bay_of(const void *owner);
// Makes room for `layout`, and queues the context that describes it.
cudaError_t bay_arrange(Bay *bay, const Layout *layout, cudaStream_t stream);
// The rest is for the latest layout.
cudaError_t bay_queue_copies(const Bay *bay, cudaStream_t stream);
uint64_t bay_context(const Bay *bay);
uint64_t bay_shift_at(const Bay *bay, uint64_t begin); // Of the range that starts there.
// Adds the starts (uint64_t) of the ranges that a finished run has shown to need a copy.
cudaError_t bay_list_wanted(const Bay *bay, cudaStream_t stream, GArray *starts);

// Of the device `ordinal`; NULL until a bay has been arranged there. Safe from any thread.
TwinSignals *twin_memory_signals(int ordinal);
// Lets twins record a finding again, from the next arrangement on.
void twin_memory_forget_finding(void);

// Frees the large buffers, once the devices are idle. False if there were none.
bool twin_memory_trim(void);
// Grows whenever a bay's memory or owner changes.
uint64_t twin_memory_edition(void);
void twin_memory_end_cell(void);
