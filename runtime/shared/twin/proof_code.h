// proof_code.h: a kernel's slice as a short program over ranges, which proof.c runs.
#pragma once
#include "runtime/shared/twin/range.h"
#include "runtime/shared/twin/slice.h"

// A register of the program. The first are the launch's own numbers; a negative one is the
// complement of an index in `constants`.
typedef int ProofSlot;
enum {
    SLOT_BLOCK_INDEX = 0, // x, y and z, as are the next three.
    SLOT_THREAD_INDEX = 3,
    SLOT_GRID_SIZE = 6,
    SLOT_BLOCK_SIZE = 9,
    SLOT_DYNAMIC_BYTES = 12,
    SLOT_CLUSTER_BLOCKS,
    SLOT_FIRST_FREE,
    SLOT_NONE = INT_MAX,
};

typedef enum {
    PROOF_APPLY,     // `operation` on `a` and `b`.
    PROOF_CONVERT,   // `a`, from `type` to `bits`.
    PROOF_SELECT,    // `a` if `condition`, else `b`.
    PROOF_PARAMETER, // The `type` at `source`, in `bits`.
    PROOF_UNKNOWN,   // Any value of `type`, in `bits`.
    PROOF_LOAD,      // The same, unless its `survey` has seen what `site` reads at `a`.
    PROOF_TEST,      // If `condition`, the access of `site` at `a`, of `b` bytes.
    PROOF_FAIL,      // If `condition`, a failed assert or a trap.
} ProofOpKind;

typedef struct {
    ProofOpKind kind;
    RangeOperation operation;
    RangeType type;
    uint8_t bits;
    ProofSlot target, a, b, condition;
    Source source;
    const CheckSite *site;
    uint8_t survey;
} ProofOp;

// The array that a source leads into, read as integers of this width.
typedef struct {
    unsigned source, bits;
} Survey;

enum { PROOF_MOST_SURVEYS = 2 * SOURCES_MAX };

// Blocks are in an order in which each comes before those that it leads to, but for loops.
typedef struct {
    unsigned first, end; // Its ops.
    ProofSlot condition; // SLOT_NONE if it has one way on.
    unsigned next[2];    // If the condition is false, or there is none; and if it is true.
} ProofBlock;

typedef struct {
    const KernelFacts *facts;
    GArray *ops, *blocks; // A block past the last is the way out.
    GArray *constants;    // Of Range.
    GArray *surveys;      // Those that its loads could use.
    unsigned slot_count;
} ProofCode;

// A variable's address is made up: it is its position in the facts, from 1, shifted by this.
enum { PROOF_VARIABLE_SHIFT = 20 };

// Borrows the facts of `slice`, which is of SLICE_BOUNDS. NULL for a kernel that no proof can
// follow.
ProofCode *proof_code_new(const Slice *slice);
void proof_code_free(ProofCode *code); // Accepts NULL.
