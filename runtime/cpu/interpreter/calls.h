// calls.h: calls and returns. Each lane has a stack of its own, so lanes at different depths can
// run a function's instructions together.
#pragma once
#include "runtime/cpu/interpreter/decoder.h"

Decode calls_decode;
Handler calls_return; // Its `data` is the Routine that returns.
Handler calls_unwind; // Empties the stacks of lanes that exit inside a call.
