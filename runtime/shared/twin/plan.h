// plan.h: the one decision of how a launch is checked. Its steps are tried in order, until one
// gives a verdict: a repeat of a checked launch, a proof, and a twin. A watch may follow.
#pragma once
#include "runtime/shared/twin/slice.h"

// What the kernel's launches have needed so far in the cell.
typedef struct {
    unsigned proofs, twin_runs, watches;
    unsigned failed_proofs; // In a row.
    bool has_defied_proof;  // In any cell, a twin has passed a launch since a proof last held.
} CheckHistory;

typedef struct {
    bool is_full;
    bool is_initialiser; // The kernel is that of a %array line.
    bool is_timed;       // One of the cell's stopwatches may be running.
    double threads;
    CheckHistory history;
    bool is_interpreted; // So a survey reads no faster than a twin does.
    bool is_later_call;  // As in a CellRun.
} Situation;

typedef struct {
    bool is_needed;
    bool may_repeat;
    int64_t proof_steps; // The most that a proof may take; 0 for no proof.
    bool awaits;         // The kernel is not started until the twin's verdict is in.
    double survey_bytes; // The largest array whose contents a proof may ask for.
    bool watches;
} Plan;

Plan plan_check(const KernelFacts *facts, const Situation *situation);
