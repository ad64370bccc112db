// nans.h: where a NaN that gets stored came from, and integer divisions by zero.
//
// An ordinary run only notes the blocks that store a NaN. A second run of those traces it: each
// NaN that is made of numbers gets a payload that names its origin, and carries that wherever it
// is moved.
#pragma once
#include "runtime/check/watch/run.h"
#include "runtime/cpu/interpreter/decoder.h"

Nans *nans_new(void);
void nans_free(Nans *nans);

void nans_tap_before(Decoder *decoder, const Role *role, bool traces);
void nans_tap_after(Decoder *decoder, const Role *role, bool traces);
// A thread stores one number, of its role's type, at `address` in global memory.
void nans_examine_store(Run *run, Actor actor, uint64_t bits, uint64_t address);
