#include "runtime/check/footprint.h"
#include "runtime/base/running.h"

static struct {
    _Atomic uint64_t moments, all_written_at, written_at[FOOTPRINT_PLACES];
    _Atomic uint64_t all_read_at, read_at[FOOTPRINT_PLACES];
    _Atomic uint64_t all_written_by_cell_at, partial_work_at;
    atomic_bool has_had_foreign_code; // Any later cell may reach it through a stored pointer.
} history;

void footprint_add_place(Footprint *footprint, uint16_t place) {
    for (unsigned i = 0; i < footprint->count; i++)
        if (footprint->places[i] == place)
            return;
    if (footprint->count == SOURCES_MAX)
        footprint->is_open = true;
    else
        footprint->places[footprint->count++] = place;
}

void footprint_add(Footprint *footprint, const Allocation *allocation) {
    footprint_add_place(footprint, allocation->serial % FOOTPRINT_PLACES);
}

static void stamp(_Atomic uint64_t *moment) {
    if (*moment != history.moments)
        *moment = history.moments;
}

void footprint_note_write(const Allocation *allocation) {
    stamp(&history.written_at[allocation->serial % FOOTPRINT_PLACES]);
}

void footprint_note_any_write(void) {
    stamp(&history.all_written_at);
    stamp(&history.all_written_by_cell_at);
}

void footprint_begin_cell(void) {
    stamp(&history.all_written_at);
    if (this_cell.has_foreign_code)
        history.has_had_foreign_code = true;
}

void footprint_note_partial_work(void) {
    stamp(&history.partial_work_at);
}

void footprint_note_writes(const Footprint *writes) {
    if (writes->is_open)
        footprint_note_any_write();
    for (unsigned i = 0; i < writes->count; i++)
        stamp(&history.written_at[writes->places[i]]);
}

void footprint_note_reads(const Footprint *reads) {
    if (reads->is_open)
        stamp(&history.all_read_at);
    for (unsigned i = 0; i < reads->count; i++)
        stamp(&history.read_at[reads->places[i]]);
}

uint64_t footprint_now(void) {
    return ++history.moments;
}

bool footprint_is_unwritten_since(const Footprint *footprint, uint64_t moment) {
    if (footprint->is_open ||
        (footprint->count && (this_cell.has_foreign_code || history.all_written_at >= moment)))
        return false;
    for (unsigned i = 0; i < footprint->count; i++)
        if (history.written_at[footprint->places[i]] >= moment)
            return false;
    return true;
}

Certainty footprint_was_written(const Allocation *allocation, uint64_t since) {
    if (history.written_at[allocation->serial % FOOTPRINT_PLACES] >= since)
        return CERTAINLY;
    return this_cell.has_foreign_code || history.all_written_at >= since ||
                   allocation_is_host_visible(allocation)
               ? PERHAPS
               : CERTAINLY_NOT;
}

// What writes unseen reads unseen too.
bool footprint_may_have_been_read(const Allocation *allocation, uint64_t since) {
    return history.read_at[allocation->serial % FOOTPRINT_PLACES] >= since ||
           history.all_read_at >= since || this_cell.has_foreign_code ||
           history.all_written_at >= since || allocation_is_host_visible(allocation);
}

bool footprint_has_partial_work(uint64_t since) {
    return history.partial_work_at >= since;
}

bool footprint_cells_may_have_written(uint64_t serial, uint64_t since) {
    return history.written_at[serial % FOOTPRINT_PLACES] >= since ||
           history.all_written_by_cell_at >= since || history.has_had_foreign_code;
}
