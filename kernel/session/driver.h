// driver.h: takes a cell from its text to its end: its magics, its code, and what the worker asks
// while that runs (runtime/shared/messages.h).
#pragma once
#include "kernel/notebook/notebook.h"

extern const WorkerHooks driver_hooks;

bool driver_run_cell(const Request *request, const char *text, Error *err);
// Compiles the code of such a text as a draft, and runs none of its magics. Fails only where the
// cell would.
bool driver_draft_cell(const Request *request, const char *text, Error *err);
