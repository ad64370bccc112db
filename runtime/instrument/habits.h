// habits.h: what a kernel's code says of how it may be checked.
#pragma once
#include "runtime/ptx/module.h"

typedef struct {
    // It has a loop, and reads global memory in a way that sees others' writes. So it may be
    // waiting for the host or for another stream.
    bool may_wait;
    bool only_stores; // It reads nothing but its parameters, calls nothing, and has one store.
} Habits;

// Of `entry` and all that it can call.
Habits habits_of(const PtxModule *module, const PtxFunction *entry);
