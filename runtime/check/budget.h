// budget.h: which of a cell's launches the default check takes on, after each kernel's first.
// Launches that are new to the cell are all checked while that is cheap, and then at intervals that
// double. Not thread-safe.
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// Starts as all zeros.
typedef struct {
    GHashTable *seen;
    int64_t began_us, spent_us;
    uint64_t checks;
    uint64_t interval, to_skip;
} Budget;

void budget_reset(Budget *budget, int64_t now_us);
// Whether to check the launch with this digest of its geometry and arguments. `now_us` is called
// only if the answer needs it.
bool budget_admits(Budget *budget, uint64_t digest, gint64 (*now_us)(void));
void budget_note_checked(Budget *budget, uint64_t digest);
void budget_charge(Budget *budget, int64_t spent_us);
