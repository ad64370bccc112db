// written.h: which bytes of the memory from cudaMalloc nothing has written. Memory counts as
// written once there is any doubt. Safe from any thread.
#pragma once
#include <glib.h>

#include "runtime/shared/allocation.h"

// The addresses from `begin` up to `end`.
typedef struct {
    uint64_t begin, end;
} Stretch;

// Whether the cell that starts can write device memory through code that icuda does not see.
void written_begin_cell(bool has_foreign_code);
// The new allocation at `address` holds nothing yet.
void written_note_allocation(uint64_t address);

// These are called once the write has been queued. `allocation` may be NULL.
void written_note(const Allocation *allocation, Stretch bytes);
// For `rows` stretches, each `pitch` after the last.
void written_note_rows(const Allocation *allocation, Stretch first, uint64_t pitch, uint64_t rows);
void written_note_everything(void);

// Whether any of `allocation`, which may be NULL, is unwritten.
bool written_has_gaps(const Allocation *allocation);
// The same for any memory at all. It is quick.
bool written_has_any_gaps(void);
// A new array of the unwritten Stretches `within`, in order and cut to fit; NULL if there is none.
GArray *written_list_gaps(const Allocation *allocation, Stretch within);
// The position in such a list of the first that ends after `address`; its length if none does.
guint written_first_gap_past(const GArray *gaps, uint64_t address);
