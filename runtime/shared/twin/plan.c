#include "runtime/shared/twin/plan.h"

enum {
    // A kernel's first launches in a cell are worth a wait. Later ones are a loop's, whose pace
    // matters: a proof may then take about as long as a twin would.
    EARLY_LAUNCHES = 32,
    EARLY_STEPS = 1 << 15,
    MOST_STEPS = 1 << 18,
    LATER_STEPS = 1024,
    THREADS_PER_STEP = 256,
    MOST_FAILED_PROOFS = 3,
    // A survey is for a launch that is large, and may well read much of the array. On a GPU, a
    // kernel's first may be long and still take less time than assembling its twin.
    FEWEST_SURVEYED_THREADS = 1 << 14,
    FIRST_SURVEY_MIB = 4096,
    LATER_SURVEY_MIB = 4,
    BYTES_PER_THREAD = 64,
    BYTES_PER_LOOPING_THREAD = 4096,
    WATCHED_LAUNCHES = 4,
};

static bool is_worth_effort(const CheckHistory *history) {
    return history->proofs < EARLY_LAUNCHES && !history->has_defied_proof;
}

static int64_t proof_steps(const Situation *situation) {
    if (situation->history.failed_proofs >= MOST_FAILED_PROOFS)
        return 0;
    double least = is_worth_effort(&situation->history) ? EARLY_STEPS : LATER_STEPS;
    return (int64_t)MIN(least + situation->threads / THREADS_PER_STEP, MOST_STEPS);
}

static double survey_bytes(const KernelFacts *facts, const Situation *situation) {
    if (!is_worth_effort(&situation->history))
        return 0;
    bool is_large = situation->threads >= FEWEST_SURVEYED_THREADS;
    if (situation->is_interpreted)
        return is_large ? situation->threads * BYTES_PER_THREAD : 0;
    double least = situation->history.proofs ? LATER_SURVEY_MIB : FIRST_SURVEY_MIB;
    return MAX(least * (1 << 20),
               is_large * situation->threads *
                   (facts->has_loop ? BYTES_PER_LOOPING_THREAD : BYTES_PER_THREAD));
}

// A watch waits for the launch before, which a stopwatch could show.
static bool watches(const KernelFacts *facts, const Situation *situation) {
    if (situation->is_initialiser)
        return situation->is_full && facts->read;
    unsigned most = situation->is_later_call ? 0 : situation->is_timed ? 1 : WATCHED_LAUNCHES;
    return situation->is_full || situation->history.watches < most;
}

Plan plan_check(const KernelFacts *facts, const Situation *situation) {
    if (situation->is_initialiser && facts->only_stores) // That store is ours, and is in bounds.
        return (Plan){0};
    return (Plan){.is_needed = true,
                  .may_repeat = !situation->is_full,
                  .proof_steps = proof_steps(situation),
                  .awaits = situation->is_timed || situation->is_full ||
                            situation->history.twin_runs < EARLY_LAUNCHES,
                  .survey_bytes = survey_bytes(facts, situation),
                  .watches = watches(facts, situation)};
}
