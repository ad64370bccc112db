#include <criterion/criterion.h>

#include "runtime/shared/twin/plan.h"

enum { MANY = 1000, EARLY = 1 << 15, LATER_SURVEY = 4 << 20 };
#define FIRST_SURVEY 0x1p32

Test(plan, is_as_the_table_says) {
    static const struct {
        const char *what;
        bool only_stores;
        Situation situation;
        Plan plan;
    } rows[] = {
        {"a first launch", false, {0}, {true, true, EARLY, true, FIRST_SURVEY, true}},
        {"a large one",
         false,
         {.threads = 256e3, .history.proofs = 1},
         {true, true, EARLY + 1000, true, 64 * 256e3, true}},
        {"a small one after it",
         false,
         {.history.proofs = 1},
         {true, true, EARLY, true, LATER_SURVEY, true}},
        {"a small one on the CPU device",
         false,
         {.is_interpreted = true},
         {true, true, EARLY, true, 0, true}},
        {"a later call from Python",
         false,
         {.is_later_call = true},
         {true, true, EARLY, true, FIRST_SURVEY, false}},
        {"a large one of a kernel that has needed its twin",
         false,
         {.threads = 256e3, .history.has_defied_proof = true},
         {true, true, 2024, true, 0, true}},
        {"a lone store", true, {0}, {true, true, EARLY, true, FIRST_SURVEY, true}},
        {"an initialiser that only stores", true, {.is_initialiser = true}, {0}},
        {"an initialiser that reads",
         false,
         {.is_initialiser = true},
         {true, true, EARLY, true, FIRST_SURVEY, false}},
        {"late in a loop of small launches",
         false,
         {.threads = 256, .history = {MANY, MANY, MANY, 0, false}},
         {true, true, 1025, false, 0, false}},
        {"late in a loop of huge ones",
         false,
         {.threads = 1e12, .history = {MANY, 0, MANY, 0, false}},
         {true, true, 1 << 18, true, 0, false}},
        {"late in a timed loop",
         false,
         {.is_timed = true, .history = {MANY, MANY, MANY, 0, false}},
         {true, true, 1024, true, 0, false}},
        {"after proofs have failed",
         false,
         {.history = {3, 3, 3, 3, false}},
         {true, true, 0, true, LATER_SURVEY, true}},
        {"a second launch under a stopwatch",
         false,
         {.is_timed = true, .history.watches = 1},
         {true, true, EARLY, true, FIRST_SURVEY, false}},
        {"late in a loop, in full",
         false,
         {.is_full = true, .history = {MANY, MANY, MANY, 0, false}},
         {true, false, 1024, true, 0, true}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Plan got =
            plan_check(&(KernelFacts){.only_stores = rows[i].only_stores}, &rows[i].situation);
        Plan wanted = rows[i].plan;
        cr_expect(got.is_needed == wanted.is_needed && got.may_repeat == wanted.may_repeat &&
                      got.proof_steps == wanted.proof_steps && got.awaits == wanted.awaits &&
                      got.survey_bytes == wanted.survey_bytes && got.watches == wanted.watches,
                  "%s", rows[i].what);
    }
}
