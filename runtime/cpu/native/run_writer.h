// run_writer.h: the C for the Ops of one run. Neighbouring Ops share a loop over the lanes, which
// the compiler vectorises, and one whose sources are the same in all lanes is done once, outside
// it.
//
// The code sees the warp's `registers`, and `group` and `call` as a NativeFunction has them.
#pragma once
#include "runtime/cpu/native/plan.h"

typedef struct RunWriter RunWriter;

// Appends to `text`, and numbers sites from `*site_count` on.
RunWriter *run_writer_new(const Plan *plan, GString *text, size_t *site_count);
void run_writer_add(RunWriter *writer, uint32_t place);
// Writes what the run leaves in the register file, and frees `writer`. Unless `guard` is 0, it
// defines `guard` as that predicate's Mask.
void run_writer_finish(RunWriter *writer, Slot guard);
