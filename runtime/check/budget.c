#include "runtime/check/budget.h"

enum {
    // Any loop may spend this much, which is a fifth of the time of 100,000 empty launches.
    LOOP_US = 50000,
    // A short loop may spend far more, and so may the samples of a long one.
    SHORT_LOOP_CHECKS = 256,
    SHORT_LOOP_US = 1000000,
    CELL_TIME_DIVISOR = 10, // The samples may also take this part of the cell's time.
    SAMPLE_GROWTH = 2,
};

void budget_reset(Budget *budget, int64_t now_us) {
    g_clear_pointer(&budget->seen, g_hash_table_unref);
    *budget = (Budget){.began_us = now_us};
}

static bool has_time_for_all(const Budget *budget) {
    return budget->spent_us < (budget->checks < SHORT_LOOP_CHECKS ? SHORT_LOOP_US : LOOP_US);
}

bool budget_admits(Budget *budget, uint64_t digest, gint64 (*now_us)(void)) {
    if (budget->seen && g_hash_table_contains(budget->seen, GSIZE_TO_POINTER(digest)))
        return false;
    if (has_time_for_all(budget))
        return true;
    if (budget->to_skip > 0) {
        budget->to_skip--;
        return false;
    }
    budget->to_skip = budget->interval = MAX(budget->interval * SAMPLE_GROWTH, 1);
    return budget->spent_us < SHORT_LOOP_US + (now_us() - budget->began_us) / CELL_TIME_DIVISOR;
}

void budget_note_checked(Budget *budget, uint64_t digest) {
    if (!budget->seen)
        budget->seen = g_hash_table_new(NULL, NULL);
    g_hash_table_add(budget->seen, GSIZE_TO_POINTER(digest));
}

void budget_charge(Budget *budget, int64_t spent_us) {
    budget->spent_us += spent_us;
    budget->checks++;
}
