// cell.h: binds a cell's library, and runs its steps.
#pragma once
#include "runtime/shared/messages.h"
#include "runtime/worker/library.h"

// Only a trial has a result.
bool cell_run(const RunSpec *run, TrialResult *result, Error *err);
// Readies the library, and runs none of its steps. NULL on failure.
Library *cell_load(const RunSpec *run, Error *err);
// Runs the worker's own `function` as a cell that shows no table, on behalf of a library that has
// run.
void cell_run_own(const Library *library, CellFunction *function, void *argument, Error *err);
