// runner.h: ties the interpreter to the parts of a watch, and runs it.
#pragma once
#include "runtime/check/watch/run.h"
#include "runtime/shared/twin/slice.h"

// Which Ops go around the kernel's instructions, beside those that use up fuel.
typedef struct {
    // If it is set, it adds all that there are, before each instruction. Else they are a watch's.
    void (*own)(void *state, Decoder *decoder, const PtxInstruction *instruction);
    void *state;
    bool traces_nans;
} Taps;

// The kernel of `addresses`, which is its SLICE_ADDRESSES, with all its taps. Borrows the rest.
Program *runner_decode(const Slice *addresses, const Roles *roles, const uint64_t *variables,
                       Taps taps);
// `run` has its `source`, `grid` and what to do, and zeros for the rest. False on an interrupt.
bool runner_run(Run *run);
