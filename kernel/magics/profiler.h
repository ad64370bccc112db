// profiler.h: a program built by nvcc and run under ncu or nsys.
#pragma once
#include "kernel/notebook/notebook.h"

// Whether both tools are there. If not, it tells the user what is missing.
bool profiler_is_at_hand(const Request *request, const char *profiler);
// `files` are SourceFiles (sources.h), built with the compiler's current flags.
bool profiler_run(const Request *request, const GArray *files, const char *profiler,
                  char **arguments, Error *err);
