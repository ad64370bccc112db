// access.h: what an instruction does to memory, in the terms that the checks need.
#pragma once
#include "runtime/shared/ptx/module.h"

typedef enum { CHECK_READ, CHECK_WRITE, CHECK_ATOMIC } CheckedKind;

typedef struct {
    const PtxInstruction *instruction;
    const PtxOperand *address; // A PTX_ADDRESS.
    CheckedKind kind;
    PtxSpace space; // As the instruction has it; never PTX_PARAM.
    PtxType type;   // Of one value; PTX_NO_TYPE if the instruction does not say.
    size_t bytes, alignment;
    // The count of bytes where only a register holds it, as for cp.async's source; else NULL.
    const PtxOperand *byte_count;
    // A matrix has this many rows of `bytes`, each `stride` values after the last; else 0.
    // Without a `stride` they lie back to back.
    size_t rows;
    const PtxOperand *stride;
    const PtxOperand *map;       // The address of a tensor map, whose box gives the bytes; or NULL.
    unsigned lanes;              // Only the lanes below this give an address; 0 if all do.
    bool is_collective;          // The warp executes it as one.
    bool is_in_cluster;          // It may be in the shared memory of another block.
    bool is_mbarrier;            // It is to such an object, and carries no data.
    const PtxOperand *loaded;    // What it gives a value to, or NULL.
    const PtxVariable *variable; // The shared, local or constant one that it is in, if known.
} CheckedAccess;

enum { CHECKED_ACCESSES_MAX = 3 }; // A bulk copy reads, writes and tells an mbarrier.

// Fills in the accesses, but for their `variable`, and returns how many there are. -1 for an
// instruction with a memory operand that is not understood. The hardware keeps textures, surfaces
// and the global side of a tensor copy within their bounds, so those are not accesses.
int checked_accesses_of(const PtxInstruction *instruction,
                        CheckedAccess accesses[CHECKED_ACCESSES_MAX]);
