// quick_route.h: builds a cell's two sides apart, with the host's compiler and NVRTC.
#pragma once
#include "kernel/notebook/compilation.h"

// Fills in the rest of `compilation`, which has its reaches.
bool quick_route_build(const Request *request, Compilation *compilation, Error *err);
// Starts on a host unit of such a compilation. NULL on an error.
Build *quick_route_start_host(const Request *request, const Compilation *compilation, Unit unit,
                              Error *err);
