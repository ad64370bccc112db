// nvcc_route.h: builds a cell that needs nvcc, or as little of it as Thrust allows. `reason` is for
// the user, who has to wait.
#pragma once
#include "kernel/notebook/compilation.h"

// Fills in the rest of `compilation`, which has its reaches.
bool nvcc_route_build(const Request *request, Compilation *compilation, const char *reason,
                      Error *err);
// The same with all of it by nvcc, which replaces what there is of the split.
bool nvcc_route_build_whole(const Request *request, Compilation *compilation, const char *reason,
                            Error *err);
// For a cell that has compiled without it. Thrust's header takes seconds, so it is begun as soon as
// it is likely to be wanted.
void nvcc_route_foresee(const Request *request, const Reach *host);
