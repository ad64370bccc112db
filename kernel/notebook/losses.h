// losses.h: what a notebook loses with its worker.
#pragma once
#include "runtime/shared/error.h"

// A hook of kernel/notebook/link/worker_link.h, with the Request as its context. Marks each
// variable whose value has gone, and adds to `err` what is lost and what is kept.
void losses_report(const void *context, const GArray *allocations, Error *err);
