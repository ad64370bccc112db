// scratch.h: the memory that all the twins of one device share, one run at a time: the bounds that
// they test against, and their signals.
#pragma once
#include "runtime/device/device.h"
#include "runtime/instrument/support.h"

typedef struct Scratch Scratch;

// The current device's, which is the caller's alone until scratch_release.
Scratch *scratch_acquire(void);
void scratch_release(Scratch *scratch);

// Queues on `stream` what brings it up to date, clears its signals, and fills in all of `state`
// but `quiet`. `writable` is as in TwinOptions. A failure may say why in `err`.
cudaError_t scratch_prepare(Scratch *scratch, const GPtrArray *writable, bool uses_heap,
                            cudaStream_t stream, TwinState *state, Error *err);
TwinSignals *scratch_signals(const Scratch *scratch);
// After a run that signalled `wanted`: adds to `wanted` what it could not write, with a NULL for
// memory that is no allocation.
cudaError_t scratch_read_wanted(Scratch *scratch, cudaStream_t stream, GPtrArray *wanted);
