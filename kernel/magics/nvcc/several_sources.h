// several_sources.h: `icuda run` with more than one source file. Those that are for the host alone
// are compiled apart, as nvcc would have it, and the rest are joined into one text.
#pragma once
#include "kernel/notebook/notebook.h"

// `paths` ends with NULL.
bool several_sources_run(const Request *request, const char *const *paths, Error *err);
