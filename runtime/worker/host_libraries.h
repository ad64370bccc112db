// host_libraries.h: the shared libraries that cells call without being linked to them.
#pragma once
#include "runtime/shared/image.h"

// Loads the C++ library of `host_compiler`, or else the system's, and libm. Either path may be "".
bool host_libraries_start(const char *host_compiler, const char *cudart, Error *err);
// A function of one of NVIDIA's libraries, which it loads for the caller alone; or else NULL.
void *host_libraries_find(const char *symbol, Error *err);
// Makes a symbol that a cell needs, and nothing defines, available by loading the one of NVIDIA's
// libraries that has it. For any other symbol, or a missing library, it is a CompileError.
bool host_libraries_supply(const char *symbol, Error *err);
// Points a cell's calls of the driver at ours, for the few that the runtime must see, and its calls
// of cuBLAS and cuSOLVER at a check of their operands. `handle` is the cell's library's.
void host_libraries_adapt(const Image *image, void *handle);
// Writes out what the C and C++ libraries hold back of the cell's output.
void host_libraries_flush(void);
