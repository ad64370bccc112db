// mbarrier.h: the barriers that live in eight bytes of shared memory, as sm_80 has them.
#pragma once
#include "runtime/cpu/interpreter/decoder.h"

Decode mbarrier_decode;
// Emits the arrival of `cp.async.mbarrier.arrive`, for once the thread's copies are complete.
Decode mbarrier_decode_copies_arrival;
