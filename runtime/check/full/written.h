// written.h: which bytes of the memory from cudaMalloc have been written, as far as that can be
// known without slowing a cell. Memory counts as written once there is any doubt. Safe from any
// thread.
#pragma once
#include <glib.h>

#include "runtime/shared/allocation.h"

// Whether the cell that starts can write device memory through code that icuda does not see.
void written_begin_cell(bool has_foreign_code);
// The new allocation at `address` holds nothing yet.
void written_note_allocation(uint64_t address);
// Host code can now leave pointers where kernels read them, with no copy.
void written_note_mapped_host(void);
// `rows` runs of `bytes`, `pitch` apart, from `address` on. `allocation` may be NULL.
void written_note_rows(const Allocation *allocation, uint64_t address, uint64_t bytes,
                       uint64_t pitch, uint64_t rows);
// These host bytes go to the device, and any pointers in them with them. NULL if they cannot
// be read.
void written_note_upload(const void *bytes, size_t count);
// A kernel runs without the full check. `parameter_bytes` (of size_t) is NULL if unknown.
void written_note_launch(const GArray *parameter_bytes, void *const *arguments);
// Anything may have been written.
void written_forget_all(void);

// A bit for each byte of an allocation, set if it has been written, in whole words.
typedef struct {
    uint64_t address, size;
    uint32_t *bits;
} WrittenMap;

size_t written_map_bytes(const WrittenMap *map);
// New maps, by address, of what a launch can reach that is not all written. What does not fit in
// `most_bytes` counts as written from now on, and sets `*is_partial`.
GArray *written_take_maps(const GArray *parameter_bytes, void *const *arguments, size_t most_bytes,
                          bool *is_partial);
// Adds what a launch has marked in `map`.
void written_note_map(const WrittenMap *map);
