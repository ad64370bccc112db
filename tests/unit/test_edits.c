#include <criterion/criterion.h>

#include "kernel/notebook/edits.h"
#include "runtime/shared/json.h"

static json_t *history;

static void start(void) {
    history = json_object();
}

static void finish(void) {
    json_decref(history);
}

TestSuite(edits, .init = start, .fini = finish);

// What a GPU's table would give as the previous edit's time, or 0.
static double previous_us(const char *code, int count, double median_us, double spread_us) {
    LaunchRow row = {"k", (uint64_t)count, .median_us = median_us, .spread_us = spread_us,
                     .code = code};
    return edits_compare(history, &row, false);
}

Test(edits, a_run_is_compared_with_the_last_run_of_the_previous_edit) {
    cr_expect_eq(previous_us("a", 1, 900, 0), 0);
    cr_expect_eq(previous_us("a", 1, 500, 0), 0);
    cr_expect_eq(previous_us("b", 1, 100, 0), 500);
    cr_expect_eq(previous_us("b", 1, 101, 0), 500);
    cr_expect_eq(previous_us("a", 1, 500, 0), 101);
}

Test(edits, single_launches_must_differ_by_more_than_many) {
    previous_us("a", 1, 1000, 0);
    cr_expect_eq(previous_us("b", 1, 940, 0), 0);
    previous_us("c", 20, 1000, 2);
    cr_expect_eq(previous_us("d", 20, 940, 2), 1000);
}

Test(edits, a_few_microseconds_are_noise) {
    previous_us("a", 1, 6, 0);
    cr_expect_eq(previous_us("b", 1, 3, 0), 0);
}

Test(edits, scattered_launches_hide_a_change) {
    previous_us("a", 20, 1000, 300);
    cr_expect_eq(previous_us("b", 20, 800, 2), 0);
}
