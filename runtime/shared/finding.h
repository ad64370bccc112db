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
} NamedArray;

typedef enum {
    // These have an array, and an offset in it.
    SPOT_ELEMENT,
    SPOT_OUTSIDE_OR_MISALIGNED,
    SPOT_FREED,
    SPOT_OTHER_DEVICE,
    // These have an address.
    SPOT_HOST,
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
    FINDING_BARRIER_SKIPPED,
    FINDING_BARRIER_ELSEWHERE,
    FINDING_UNCHECKED_ACCESS, // No thread is known.
    FINDING_RACE,
    FINDING_UNWRITTEN_SHARED,
    FINDING_UNWRITTEN_GLOBAL,
} FindingKind;

typedef struct {
    FindingKind kind;
    Spot spot;
    Party first, second;
    const char *text; // An assert's condition, or who makes an unchecked access; may be NULL.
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
} FindingReport;
