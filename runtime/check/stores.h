// stores.h: tells written.h what a launch stores.
#pragma once
#include "runtime/check/targets.h"
#include "runtime/check/written.h"

// A new array of Stretches that hold all the stores, which go to no unknown memory. `hulls` are a
// proof's, by source; with NULL, each array that is written counts whole.
GArray *stores_list_bounds(const KernelFacts *facts, const Targets *targets, const Bounds *hulls);
// Returns a new array of those that the host can see, or NULL if there is none.
GArray *stores_note(const GArray *stretches);
