// run.h: one run of some blocks of a launch in the interpreter, and what it sees there.
#pragma once
#include "runtime/check/watch/mirror.h"
#include "runtime/check/watch/order.h"
#include "runtime/cpu/interpreter/block.h"
#include "runtime/shared/finding.h"

typedef struct {
    const Role *role;
    uint64_t block; // Its number in the grid.
    unsigned thread;
} Actor;

// A finding before it has names.
typedef struct {
    FindingKind kind;
    Actor first, second; // No role in the first means that there is none.
    // Of the memory: an offset in shared memory, or an address.
    bool is_shared;
    uint64_t address;
    double operands[FINDING_OPERANDS];
    unsigned operand_count;
} Sighting;

// A line whose doubtful values are replaced, to see whether that changes what is stored.
typedef struct {
    FindingKind kind;
    const PtxLocation *line;
    uint8_t filler;
} Probe;

typedef struct Nans Nans;

// How many of the grid's barriers a block has come to.
typedef struct {
    Actor actor;
    uint64_t arrivals;
    bool is_known;
} GridPhase;

typedef struct {
    const MirrorSource *source;
    const Grid *grid;
    // What to do
    const GArray *blocks; // The numbers (uint64_t) of their clusters; NULL for all.
    bool is_backward, traces_nans;
    bool stops_at_error;
    int64_t fuel; // About one for each instruction of a warp. It is left as it is if INT64_MAX.
    Probe probe;
    // While it runs
    uint64_t block_count;
    unsigned time_bits, shared_granule_bytes;
    bool is_serial;
    Mirror *mirror;
    int64_t mirror_fuel; // What has been paid for.
    uint64_t polls;
    int64_t progress_us; // When a block last ended.
    Channels *channels;
    Nans *nans;
    GridPhase latest, earliest_end; // Of a block that waits, and of one that has ended.
    // What came of it
    GMutex lock;
    GHashTable *sightings; // The first of each kind for each role.
    GArray *nan_blocks;    // The first few that stored a NaN, likewise. It is the caller's.
    atomic_bool has_error, is_cut, has_made_up_values, has_equal_writes;
    bool took_lock, met_probe, has_stored; // The last is to global memory, since it met its probe.
    uint64_t digest;                       // Of what it stored and printed, in a run with a probe.
    const char *obstacle;
} Run;

// A block's `observation`.
typedef struct {
    Run *run;
    uint64_t number;
    Order order;
    Channels *own_channels; // If it signals, but not to other blocks.
    Piece shared;
    Piece *recent; // Of global memory.
    int64_t fuel;
    // By thread, for barriers.c: the last role that it had since a barrier.
    uint16_t *progress;
    Mask live_at_barrier[LANES];
    Mask
        cluster_phases[LANES]; // By warp: the lanes that have passed an odd number of its barriers.
    uint64_t grid_arrivals;
    bool has_passed_barrier, has_missed_barrier, is_cut;
    uint64_t operands[FINDING_OPERANDS][LANES]; // For nans.c.
} Watched;

LANE_HELPER Watched *watched_of(const Warp *warp) {
    return warp->block->observation;
}

static inline Actor actor_at(const Warp *warp, const Role *role, unsigned lane) {
    return (Actor){role, watched_of(warp)->number, warp->first_thread + lane};
}

void run_clear(Run *run);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

// For the handlers:

// Uses up fuel. False if that has ended the block.
bool run_charge(Warp *warp, int64_t fuel);
// Ends the whole run. `obstacle` lasts.
void run_give_up(Warp *warp, const Op *op, const char *obstacle);
void run_note(Run *run, const Sighting *sighting);
// The number in the grid of the block at this position in the run.
uint64_t run_block_number(const Run *run, uint64_t position);
// The order of reports: causes first, and then by block, address and thread.
int sighting_compare(const Sighting *a, const Sighting *b);

static inline bool run_probes(Run *run, FindingKind kind, const Role *role) {
    const PtxLocation *line = run->probe.line, *own = role->own_line;
    bool probes = line && own && run->probe.kind == kind && line->line == own->line &&
                  g_strcmp0(line->file, own->file) == 0;
    if (probes)
        run->met_probe = true;
    return probes;
}
