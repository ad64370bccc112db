// cell.h: serves a run request (requests.h): binds a cell's library, and runs its steps.
#pragma once
#include "runtime/base/error.h"

json_t *cell_run(const json_t *request, Error *err);
