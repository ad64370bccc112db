// host_libraries.h: the shared libraries that cells call without being linked to them.
#pragma once
#include "runtime/base/error.h"

// Loads the C++ library of `host_compiler`, or else the system's, and libm. Either path may be "".
bool host_libraries_start(const char *host_compiler, const char *cudart, Error *err);
// Loads a library that the user asked for.
bool host_libraries_add(const char *path, Error *err);
// Makes a symbol that a cell needs, and nothing defines, available: NVIDIA's own runtime has the
// calls that runtime/api/ does not serve. For any other symbol it is a CompileError.
bool host_libraries_supply(const char *symbol, Error *err);
// Writes out what the C and C++ libraries hold back of the cell's output.
void host_libraries_flush(void);
