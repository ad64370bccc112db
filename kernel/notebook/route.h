// route.h: the choice between the quick route, which splits a cell between NVRTC and the host's
// compiler, and nvcc, which takes seconds but refuses nothing. `host` and `device` are the two
// sides' reaches; `device` may be NULL.
#pragma once
#include "kernel/notebook/notebook.h"
#include "kernel/source/unit/reach.h"

// What the cell has that only nvcc compiles, as in "it uses Thrust", or NULL.
const char *route_need_of_nvcc(const Reach *host, const Reach *device);
// Whether that is only Thrust or CUB in host code, so that it needs nvcc only for their kernels.
bool route_needs_only_thrust(const Reach *host, const Reach *device);
// Whether the cell has an #include of Thrust, and so later ones are likely to use it.
bool route_expects_thrust(const Cell *cell);
// Whether device code launches kernels or calls the runtime.
bool route_needs_device_runtime(const Reach *device);

// The likely cause of a CompileError on the quick route. nvcc is asked unless it is the cell.
typedef enum { BLAME_CELL, BLAME_SPLIT, BLAME_UNKNOWN } Blame;
Blame route_blame(const Request *request, const Reach *host, const Reach *device,
                  const Error *failure);
