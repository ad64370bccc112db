// footprint.h: a small set of allocations, and when each was last written. Two allocations may be
// taken for one, which only costs a check. Safe from any thread.
#pragma once
#include "runtime/shared/allocation.h"
#include "runtime/shared/twin/pointers.h"

enum { FOOTPRINT_PLACES = 4096 };

typedef struct {
    bool is_open; // It may have any memory in it.
    uint8_t count;
    uint16_t places[SOURCES_MAX];
} Footprint;

void footprint_add(Footprint *footprint, const Allocation *allocation);
void footprint_add_place(Footprint *footprint, uint16_t place);

// Every write to device memory is told of, once it has been queued.
void footprint_note_write(const Allocation *allocation);
void footprint_note_writes(const Footprint *writes);
void footprint_note_any_write(void);
// Between cells, Python or a library may have written anything.
void footprint_begin_cell(void);
// A launch that has failed may have written some of its results, or beside them.
void footprint_note_partial_work(void);
// Of reads, only those of checked launches are told of.
void footprint_note_reads(const Footprint *reads);

uint64_t footprint_now(void);
bool footprint_is_unwritten_since(const Footprint *footprint, uint64_t moment);

typedef enum { CERTAINLY_NOT, PERHAPS, CERTAINLY } Certainty;
Certainty footprint_was_written(const Allocation *allocation, uint64_t since);
bool footprint_may_have_been_read(const Allocation *allocation, uint64_t since);
bool footprint_has_partial_work(uint64_t since);
// Of the allocation with this serial, over any number of cells.
bool footprint_cells_may_have_written(uint64_t serial, uint64_t since);
