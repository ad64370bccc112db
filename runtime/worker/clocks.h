// clocks.h: a cell's clocks, which leave out the time spent on checking its launches. Its timed
// waits take their deadlines by the same clocks. Other libraries in the worker keep the real ones.
#pragma once
#include "runtime/worker/substitutes.h"

extern const Substitute clocks_substitutes[];
