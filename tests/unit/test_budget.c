#include <criterion/criterion.h>

#include "runtime/check/budget.h"

static Budget budget;

static gint64 at_the_start(void) {
    return 0;
}

static void clear_budget(void) {
    budget_reset(&budget, 0);
}

TestSuite(budget, .fini = clear_budget);

// How many of `count` launches, all different, are checked.
static unsigned run_loop(uint64_t count, int64_t check_us) {
    unsigned checked = 0;
    for (uint64_t launch = 1; launch <= count; launch++) {
        if (!budget_admits(&budget, launch, at_the_start))
            continue;
        budget_note_checked(&budget, launch);
        budget_charge(&budget, check_us);
        checked++;
    }
    return checked;
}

Test(budget, a_launch_is_checked_once) {
    cr_expect_eq(run_loop(3, 1), 3);
    cr_expect_eq(run_loop(4, 1), 1);
}

Test(budget, a_short_loop_is_checked_throughout) {
    cr_expect_eq(run_loop(250, 3000), 250);
}

Test(budget, a_long_loop_is_sampled_for_a_bounded_time) {
    unsigned checked = run_loop(100000, 200);
    cr_expect(checked > 256 + 10 && checked < 256 + 20, "got %u", checked);
}

Test(budget, slow_checks_stop_early) {
    cr_expect_eq(run_loop(100, 600000), 2);
}
