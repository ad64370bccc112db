// services.h: the kernel's answers to what a worker asks of it (runtime/worker/requests.h).
#pragma once
#include "runtime/shared/error.h"

// The `serve` hook of kernel/notebook/link/worker_link.h, with the Notebook as its context.
json_t *services_serve(void *notebook, const json_t *request, Error *err);
