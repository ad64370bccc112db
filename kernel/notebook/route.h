// route.h: the choice between the quick route, which splits a cell between NVRTC and the host's
// compiler, and nvcc, which takes seconds but refuses nothing. `host` and `device` are the two
// sides' reaches; `device` may be NULL.
#pragma once
#include "kernel/notebook/notebook.h"
#include "kernel/source/unit/reach.h"

// What the cell has that only nvcc compiles, as in "it uses Thrust", or NULL.
const char *route_need_of_nvcc(const Reach *host, const Reach *device);
// Whether device code launches kernels or calls the runtime.
bool route_needs_device_runtime(const Reach *device);
// Whether the split may be the cause of the CompileError `failure`, and not the cell.
bool route_may_be_at_fault(const Request *request, const Reach *host, const Reach *device,
                           const Error *failure);
