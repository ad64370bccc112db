// findings.h: the report on what a twin recorded.
#pragma once
#include "runtime/device/device.h"
#include "runtime/instrument/sites.h"
#include "runtime/instrument/support.h"

typedef struct {
    const TwinProgram *program;
    const Sites *sites;
    const DeviceLaunch *launch;
    const TwinRecord *records; // One for each line of `sites`; at least one has a finding.
    bool may_be_more_threads;
} Findings;

void findings_report(const Findings *findings, Error *err);
