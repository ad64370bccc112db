// verdicts.h: from the tag that a twin signals to the launch that it stood for, and the report.
// One thread at a time may call these, but for the last.
#pragma once
#include "runtime/base/running.h"
#include "runtime/check/targets.h"
#include "runtime/check/twin.h"

void verdicts_begin_cell(void);
uint64_t verdicts_new_tag(Twin *twin, const DeviceLaunch *launch, const Targets *targets,
                          Site site);

// Reports the finding that a twin has signalled on the current device, and clears it. `awaited` is
// the tag of a finished run whose kernel has not been started, or 0. True if the finding was its.
bool verdicts_take_finding(uint64_t awaited, cudaStream_t stream, Error *err);
// Takes in what twins that nobody waited for have signalled. True, with the report, for a finding.
bool verdicts_collect(Error *err);
// Whether there is any of that. Safe from any thread, and quick.
bool verdicts_are_pending(void);
