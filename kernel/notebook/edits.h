// edits.h: how long each kernel took before it was last edited, for each geometry and device.
#pragma once
#include "runtime/shared/figures.h"

// `history` is an object, empty at first. Remembers `row`, and returns the time of the previous
// edit if the two differ by more than the noise of both; else 0.
double edits_compare(json_t *history, const LaunchRow *row, bool on_cpu);
