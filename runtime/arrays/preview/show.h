// show.h: sends what the user is to see to the kernel process, which renders it.
#pragma once
#include "runtime/shared/messages.h"

// The timing table of the launches since the last one, if there were any.
bool show_launches(Error *err);
// The timeline of the profiled stretch that has just ended, if it had several spans.
bool show_timeline(Error *err);
// One of the ASK_SHOW_ requests. The cell's result comes after the timing table.
bool show_figures(const Ask *ask, Error *err);
