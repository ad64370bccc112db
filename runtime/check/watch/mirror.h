// mirror.h: a private copy of the memory that a watched run touches, fetched from the device piece
// by piece, with what the run needs to know of each byte.
#pragma once
#include "runtime/check/targets.h"
#include "runtime/check/twin.h"
#include "runtime/check/watch/roles.h"
#include "runtime/check/written.h"
#include "runtime/cpu/interpreter/regions.h"

enum { PIECE_BYTES = 4 << 10 };

typedef enum { BYTE_AS_BEFORE, BYTE_UNWRITTEN, BYTE_STORED } ByteState;

// There are stamps for each kind of role that can race, and for the latest atomic if its thread
// uses what that returned.
enum { LATEST_UPDATE = ROLE_TEST + 1, STAMP_KINDS };

typedef struct Area Area;

// Part of an Area, or all of a block's shared memory.
typedef struct {
    const Area *area; // NULL for shared memory.
    uint64_t begin, size;
    char *bytes;
    uint8_t *states;    // A ByteState for each; NULL where nobody will ask.
    uint64_t unwritten; // How many are.
    // Every write is of whole granules. There are none if no accesses here can race.
    unsigned granule_bytes;
    uint64_t *stamps[STAMP_KINDS][2]; // By granule, for races.c; each NULL until it is needed.
    GMutex lock;                      // For a run on several threads.
} Piece;

// An allocation, or a variable of the kernel's module.
struct Area {
    uint64_t begin, end;
    const Allocation *allocation; // Either or both of these may be NULL.
    const PtxVariable *variable;
    char *bytes;
    unsigned granule_bytes;
    bool is_read; // So it must be fetched.
    bool is_written;
    bool has_states; // Some of it is unwritten, or the host can see it.
    Piece **pieces;  // Each is NULL until it has been touched.
    size_t pieces_left;
    // The latest fetch: its last piece, how far that was from the one before, and its count.
    int64_t fetched, stride, run_length;
};

// What stays the same for all the runs of one launch.
typedef struct {
    const KernelSource *source;
    const KernelFacts *facts;
    const Roles *roles;
    const Targets *targets;
    const uint64_t *addresses; // From mirror_place_variables.
    cudaStream_t stream;       // It is idle.
    bool is_full;              // The level of the check.
} MirrorSource;

// Where each of the kernel's .global and .const variables lies, by its index in the module.
uint64_t *mirror_place_variables(const KernelSource *source, const KernelFacts *facts);

typedef struct Mirror Mirror;

Mirror *mirror_new(const MirrorSource *source);
void mirror_free(Mirror *mirror);
// Fetches all that the launch can reach, after which any thread may find pieces. False if that is
// not known, or there is no room.
bool mirror_fetch_all(Mirror *mirror);
// NULL if no memory that it can fetch holds `address`.
Piece *mirror_find(Mirror *mirror, uint64_t address);
// As much as is known to be there around the piece.
Region mirror_region(const Piece *piece);
// New memory that is the run's alone; 0 if there is no room.
uint64_t mirror_allocate(Mirror *mirror, uint64_t bytes);
int64_t mirror_fuel(const Mirror *mirror); // What its pieces have cost, as a Run counts.
bool mirror_is_full(const Mirror *mirror); // It has refused a piece for want of room.
// Of the contents of all that has been touched, but for unwritten bytes.
uint64_t mirror_digest(const Mirror *mirror);
// Appends the Stretches that were stored to, in the areas that have states.
void mirror_list_stores(const Mirror *mirror, GArray *stretches);

// The least that any role writes in shared memory, or in the global memory of `sources`; 0 if
// those accesses cannot race.
unsigned mirror_granule_bytes(const Roles *roles, PtxSpace space, SourceSet sources);
void piece_clear(Piece *piece);
