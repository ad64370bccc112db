// device_printf.h: the printf that kernels call.
#pragma once
#include "runtime/cpu/interpreter/machine.h"

// Prints `format` to stdout in one piece, with the values packed at `values`; both are generic
// addresses. Returns what CUDA's does: how many values it read, or -1 for a null format. A string
// or a value that the thread may not read fails the launch.
int device_printf(Warp *warp, const Op *op, unsigned lane, uint64_t format, uint64_t values);

// A copy of the string at a generic address, cut at `limit` bytes. NULL once it has failed the
// launch.
char *device_string(Warp *warp, const Op *op, unsigned lane, uint64_t address, size_t limit);
