// twin_run.h: one launch of a twin, with the private memory that it needs. One thread at a time.
#pragma once
#include "runtime/base/running.h"
#include "runtime/check/targets.h"
#include "runtime/check/twin.h"

typedef struct {
    Twin *twin; // It has been loaded.
    const DeviceLaunch *launch;
    const Targets *targets;
    Site site;
    // It must, if its slice may stop. The stream is then idle to begin with.
    bool awaits;
    // For a graph's node: what stands for the node, and the capturing stream that gets the twin.
    const void *node;
    cudaStream_t capture;
} TwinRun;

// Returns why there is to be no verdict, or NULL. A finding or an interrupt is in `err`.
const char *twin_run(const TwinRun *run, Error *err);

extern const char twin_run_waits[]; // One such reason, which would hold for the next launch too.
