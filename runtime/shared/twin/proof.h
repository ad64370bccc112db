// proof.h: shows on the host that no thread of a launch can make a bad access or fail an assert,
// from its arguments and what it is told of its arrays. A launch that it cannot vouch for may still
// be sound.
#pragma once
#include "runtime/shared/twin/proof_code.h"

// The memory that a source leads into. For a tensor map, `end` is the bytes of its box.
typedef struct {
    uint64_t begin, end;
} Bounds;

typedef struct {
    unsigned grid[3], block[3];
    unsigned cluster_blocks;
    size_t shared_bytes;
    void *const *arguments;
    const Bounds *bounds; // By source.
    // Optional: gives the range of the numbers in `part` of an array that stays as it is during the
    // launch, or returns false. It is asked only if the proof fails without.
    bool (*survey)(void *state, Survey survey, Bounds part, Range *contents);
    void *state;
    // Optional, by source, and zeros at first. If the proof holds, no store lies outside these.
    Bounds *stored;
} ProofLaunch;

typedef enum { PROOF_HOLDS, PROOF_FAILS, PROOF_TOO_LONG } ProofOutcome;

typedef struct Prover Prover;

// Takes `code`. One thread at a time may use it.
Prover *prover_new(ProofCode *code);
void prover_free(Prover *prover);
// A step takes some twenty nanoseconds.
ProofOutcome prover_run(Prover *prover, const ProofLaunch *launch, int64_t most_steps);
