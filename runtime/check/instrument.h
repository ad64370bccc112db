// instrument.h: the pass that writes a kernel's twin, as a module of its own. It needs no device.
#pragma once
#include "runtime/check/sites.h"
#include "runtime/check/survey.h"

typedef struct {
    const TwinHooks *hooks; // Optional.
    void *state;
    int registers; // The most that a thread may use.
} Instrumenting;

// The twin's text, in which the kernel has its own name. Its sites are added to `sites`.
char *instrument_kernel(const Survey *survey, const Instrumenting *how, Sites *sites);
