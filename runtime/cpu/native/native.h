// native.h: the CPU device's second tier. A kernel that has been interpreted for long enough is
// translated to C, which the kernel process compiles while launches go on.
//
// ICUDA_CPU_TIER=interpreter keeps to the first tier, and =native to the second from the start.
#pragma once
#include "runtime/cpu/interpreter/program.h"
#include "runtime/cpu/interpreter/upgrade.h"

// For the Grids of `program`. Both last for good. NULL if it is only ever to be interpreted.
Upgrade *native_prepare(const Program *program);
// Call it before each launch is queued. It returns at once, unless the second tier is forced. Only
// then can it fail, if the code cannot be built.
bool native_await(Upgrade *upgrade, const atomic_bool *stop, Error *err);
