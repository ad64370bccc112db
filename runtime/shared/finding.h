// finding.h: what a check has found, as data. The worker sends it, and kernel/display/findings.c
// words it.
#pragma once
#include <limits.h>

#include "runtime/shared/allocation.h"
#include "runtime/shared/schema.h"

// An array as its user knows it.
typedef struct {
    char name[256];        // "" if it has none.
    char label[400];       // What to call it then: "unnamed memory allocated at In[2]:5".
    char type[256];        // Of an element; "" if unknown.
    const char *qualifier; // "__shared__ " and the like, or "".
    uint64_t bytes, element_bytes;
    int rank; // At least 1.
    uint64_t shape[ALLOCATION_MAX_RANK];
    bool column_major;
    bool is_declared; // It is a variable of device code, whose declaration may tell more.
    bool is_scalar;   // That showed it to be no array.
} NamedArray;

typedef enum {
    // These have an array, and an offset in it.
    SPOT_ELEMENT,
    SPOT_OUTSIDE_OR_MISALIGNED,
    SPOT_FREED,
    SPOT_OTHER_DEVICE,
    // These have an address.
    SPOT_UNNAMED, // It is sound, in memory that has no name.
    SPOT_HOST,    // Its array has a name, if that is known, and nothing else.
    SPOT_NULL,
    SPOT_WILD,
    SPOT_BLOCK_MEMORY, // It counts from the start of the block's shared memory.
    SPOT_MISALIGNED_LOCAL,
    SPOT_MISALIGNED_CONSTANT,
    SPOT_ABSENT_BLOCK, // It is a rank in the cluster.
} SpotKind;

// Where an access leads.
typedef struct {
    SpotKind kind;
    NamedArray array;
    int64_t offset;
    uint64_t address, bytes, alignment;
    const char *freed_at; // "" if unknown.
    int device, from_device;
    unsigned argument; // For host memory, the launch's that leads there, from 1; else 0.
    bool is_member;    // That argument is a struct, with the pointer in it.
} Spot;

typedef enum { DEED_READS, DEED_WRITES, DEED_UPDATES } Deed;

// One thread's part in a finding.
typedef struct {
    char place[PATH_MAX]; // "In[2]:5", or "".
    Deed deed;
    uint64_t thread[3], block[3];
} Party;

typedef enum {
    FINDING_ACCESS,
    FINDING_TRAP,
    FINDING_ASSERT,
    FINDING_UNCHECKED_ACCESS, // No thread is known.
    // The rest are a watch's. Each can be the cause of those that follow it.
    FINDING_NOT_IN_MASK,
    FINDING_BARRIER_SKIPPED,
    FINDING_BARRIER_ELSEWHERE,
    FINDING_GRID_BARRIER_SKIPPED, // The second party is just a block.
    FINDING_RACE,
    FINDING_COPY_RACE, // The first party's cp.async has not been waited for.
    FINDING_WARP_RACE, // Between a warp's lanes, through volatile memory.
    FINDING_TEST_RACE, // The read only feeds a test. Programs may mean it, so it is never an error.
    FINDING_UNWRITTEN,
    FINDING_STRAY_SHUFFLE, // The second party is the lane that takes no part.
    FINDING_DIVISION,
    FINDING_NAN, // The first party makes it, and the second stores it.
} FindingKind;

static inline bool finding_is_race(FindingKind kind) {
    return kind >= FINDING_RACE && kind <= FINDING_TEST_RACE;
}

// For a watch's finding; ERROR_NONE for one that is never more than a warning.
static inline ErrorKind finding_error(FindingKind kind) {
    return kind < FINDING_RACE       ? ERROR_BARRIER
           : finding_is_race(kind)   ? ERROR_DATA_RACE
           : kind < FINDING_DIVISION ? ERROR_UNINITIALIZED_READ
                                     : ERROR_NONE;
}

typedef enum {
    // For a race
    REMEDY_ATOMIC_ADD,
    REMEDY_OTHER_ATOMIC,
    REMEDY_BLOCK_INDEX,
    REMEDY_OWN_ELEMENT,
    REMEDY_CLEAR_EARLIER,
    REMEDY_BARRIER,
    REMEDY_CLUSTER_BARRIER,
    REMEDY_SECOND_ARRAY,
    REMEDY_SECOND_LAUNCH,
    REMEDY_FENCE,
    REMEDY_WIDER_SCOPE,
    // For a read of unwritten memory
    REMEDY_FILL_SHARED,
    REMEDY_FILL,
    REMEDY_FILL_REST,
    REMEDY_SIZE_IN_BYTES,
    REMEDY_SIZE_OF_ARRAY,
} Remedy;

enum { FINDING_OPERANDS = 3 };

typedef struct {
    FindingKind kind;
    Spot spot;
    Party first, second;
    // An assert's condition, who makes an unchecked access, or a NaN's opcode; may be NULL.
    const char *text;
    LIST(double) operands; // Of that opcode.
    Remedy remedy;
    uint64_t thread_count;
    bool is_count_whole;
} Finding;

// The findings of one launch, causes first.
typedef struct {
    const char *kernel;      // Its symbol.
    const char *launched_at; // May be NULL.
    json_t *places;          // Of its module; may be NULL.
    LIST(Finding) findings;
    unsigned omitted; // Lines with findings, beyond those.
    bool is_warning;  // The launch goes ahead.
} FindingReport;
