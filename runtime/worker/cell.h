// cell.h: serves a run request (requests.h): binds a cell's library, and runs its steps.
#pragma once
#include "runtime/worker/library.h"

json_t *cell_run(const json_t *request, Error *err);
// Readies the library of such a request, and runs none of its steps. NULL on failure.
Library *cell_load(const json_t *request, Error *err);

// Of the request that is running.
const Library *cell_running_library(void);
const json_t *cell_running_bindings(void);
