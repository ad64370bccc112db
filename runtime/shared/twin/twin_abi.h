// twin_abi.h: the memory through which a twin and the host talk.
#pragma once
#include <stdint.h>

#define TWIN_RECORDS_SYMBOL "icuda_twin_records"

// Added to an address, a shift gives its place in a private copy. Its lowest bit is no part of
// that, and says that the twin may write there.
enum { TWIN_WRITABLE = 1 };

// What a twin has done to a range, in a run that is finding out which need a copy.
enum { TWIN_IS_FED = 1, TWIN_IS_FEEDING = 2 };

typedef struct {
    uint64_t begin, end, shift;
    uint64_t uses;
} TwinRange;

// A twin's one parameter beyond the kernel's.
typedef struct {
    uint64_t context;
    uint64_t tag;        // Names the run; never 0.
    TwinRange sources[]; // For a tensor map, `end` is the bytes of its box.
} TwinArgument;

// In device memory, for each stream.
typedef struct {
    uint64_t control, signals;
    uint64_t heap_next, heap_end; // Where its malloc takes from.
    uint64_t stack_bytes;         // It stops rather than call deeper than this.
    uint64_t range_count;
    TwinRange ranges[]; // In order. The first is empty, and stands for all that is not global.
} TwinContext;

enum { TWIN_COUNTED_BITS = 16, TWIN_COUNTED_BYTES = 16 << TWIN_COUNTED_BITS };

// In device memory, for each device. The first three are tags.
typedef struct {
    uint64_t found;   // The one run whose findings are recorded.
    uint64_t stopped; // One of its threads has ended early, so nothing later is believed.
    uint64_t strayed;
    uint64_t unused;
    // A hash set of the threads that have been counted, a warp to an entry.
    uint8_t counted[TWIN_COUNTED_BYTES];
} TwinControl;

typedef enum {
    TWIN_STOP_ASKED,
    TWIN_STOP_FOREIGN_CODE,
    TWIN_STOP_STACK,
    TWIN_STOP_HEAP,
    TWIN_STOP_UNCOPIED,
} TwinStop;

// In pinned memory, for each device, so the host can read them at any time and after any fault.
typedef struct {
    _Atomic uint64_t stop; // From the host: a tag. The rest are from twins.
    _Atomic uint64_t found, stopped;
    _Atomic uint64_t strayed; // That run went from one array into another, which is no error.
    _Atomic uint64_t reason;  // A TwinStop.
    _Atomic uint64_t uncounted;
    struct {
        uint64_t site, bytes, address, thread;
    } first;                 // The finding that set `found`. Its thread is as in a rank.
    _Atomic uint64_t callee; // For TWIN_STOP_FOREIGN_CODE.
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
// In a record's `site`: a generic address was in the block's shared memory, and is an offset in it.
enum { TWIN_SITE_IN_SHARED = 1 << (TWIN_PART_BITS - 1) };
