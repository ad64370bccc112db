// survey.h: finds the least and the greatest number in an array, so that a proof can follow indices
// that come from memory. That takes one pass at the memory's full speed, which no twin reaches.
#pragma once
#include <driver_types.h>

#include "runtime/shared/twin/proof.h"

// Reads `part` of an array as signed integers of 32 or 64 `bits` on the current device, and waits
// for `stream`. False if that cannot be done. One thread at a time may call it.
bool survey_array(Bounds part, unsigned bits, int arch, cudaStream_t stream, Range *contents);
