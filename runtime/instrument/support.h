// support.h: the code that every twin calls when a quick test fails, and the memory through which
// that code and the host talk.
#pragma once
#include "runtime/instrument/survey.h"

#define TWIN_STATE_SYMBOL "icuda_twin_state"
#define TWIN_RECORDS_SYMBOL "icuda_twin_records"

// The addresses of all that follows.
typedef struct {
    uint64_t table;  // SLOT_COUNT SlotBounds, indexed by bits 24 and up of an address.
    uint64_t ranges; // Of TwinRange, in order: the whole truth, of which the table is a cache.
    uint64_t range_count;
    uint64_t signals;
    uint64_t counted; // A hash set of the threads that have been counted, a warp to an entry.
    uint64_t quiet;
} TwinState;

// In the `begin` of a table's entry, it makes the quick test of a write fail.
#define TWIN_READ_ONLY (UINT64_C(1) << 62)
enum { TWIN_COUNTED_BITS = 16, TWIN_COUNTED_BYTES = 16 << TWIN_COUNTED_BITS };

typedef struct {
    uint64_t begin, end;
    uint32_t is_writable;
    uint32_t is_wanted; // A write to it was skipped.
} TwinRange;

// In pinned memory, so that both sides see them while the twin runs.
typedef struct {
    _Atomic uint32_t stop; // From the host. The rest are from the twin.
    _Atomic uint32_t stopped, found, wanted, uncounted, doubted;
} TwinSignals;

// One for each line. A thread offers each part with its own rank in the bits above, and the maximum
// is kept, so all the parts come from the first thread without a lock.
typedef struct {
    uint64_t site, bytes, address[3];
    uint64_t thread_count;
} TwinRecord;

enum { TWIN_PART_BITS = 24 };
// A thread's rank is this, less (1024 * its block's number + its number in the block).
#define TWIN_TOP_RANK ((UINT64_C(1) << (64 - TWIN_PART_BITS)) - 1)

// What a site tells icuda_twin_examine(address, bytes, site, line, mode), which returns whether the
// access may go ahead, and records it if it is bad. The mode's low bits are the alignment, less
// one.
enum {
    TWIN_ALIGNMENT_MASK = 0xff,
    TWIN_WRITES = 1 << 8,
    TWIN_SEARCHES = 1 << 9, // The address may yet be good. Without this, it is only recorded.
    TWIN_GENERIC = 1 << 10,
    TWIN_IN_FUNCTION = 1 << 11, // An earlier call may have counted this thread.
    TWIN_COUNTED = 1 << 12,
};
// In a record's `site`: a generic address was in the block's shared memory, and is an offset in it.
enum { TWIN_SITE_IN_SHARED = 1 << (TWIN_PART_BITS - 1) };

// For module scope: what both forms of a twin need, and then icuda_twin_examine.
void support_declare(const Survey *survey, size_t line_count, GString *out);
void support_define_examine(const Survey *survey, GString *out);
// Declares and sets %twin_shared_begin and %twin_shared_end.
void support_find_shared(const Survey *survey, GString *out);
// Sets the register `name`, which has 64 bits, to the size of a shared or other variable.
void support_find_size(const PtxVariable *variable, const char *name, GString *out);
