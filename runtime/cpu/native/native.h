// native.h: the CPU device's second tier. A kernel that has been interpreted for long enough is
// translated to C, which the kernel process compiles while launches go on.
//
// ICUDA_CPU_TIER=interpreter keeps to the first tier, and =native to the second from the start.
#pragma once
#include "runtime/cpu/interpreter/program.h"
#include "runtime/cpu/interpreter/upgrade.h"

// For the Grids of `program`. Both last for good. NULL if it is only ever to be interpreted.
Upgrade *native_prepare(const Program *program);
// What a launch that is about to be queued runs with; NULL for the interpreter alone. It waits for
// the code if the launch is being timed, or the second tier is forced. Only the last can fail.
Upgrade *native_for_launch(Upgrade *upgrade, const atomic_bool *stop, Error *err);
