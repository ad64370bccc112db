// counter.h: a kernel, decoded with Ops that count its instructions and its accesses.
#pragma once
#include "runtime/check/profile/tally.h"
#include "runtime/check/watch/stage.h"

typedef struct Counter Counter;

// Borrows both.
Counter *counter_new(Watchable *kernel, Tally *tally);
void counter_free(Counter *counter);
const Program *counter_program(const Counter *counter);
// After each run, as tally_take_fresh, which it calls too.
void counter_take_fresh(Counter *counter, double scale);
