// findings.h: the report on what a twin recorded.
#pragma once
#include "runtime/device/device.h"
#include "runtime/shared/allocation.h"
#include "runtime/shared/twin/hooks.h"
#include "runtime/shared/twin/sites.h"
#include "runtime/shared/twin/twin_abi.h"

enum { FINDINGS_ARRAYS = 16 };

typedef struct {
    const TwinProgram *program;
    const Sites *sites;
    const DeviceLaunch *launch;      // Only its geometry is read.
    const Allocation *const *arrays; // Those that its first sources lead into, or NULL for none.
    const char *launched_at;         // Optional.
    const TwinSignals *signals;
    // One for each line of `sites`. NULL if they were lost with the device, which leaves the first
    // finding in `signals`.
    const TwinRecord *records;
} Findings;

void findings_report(const Findings *findings, Error *err);
