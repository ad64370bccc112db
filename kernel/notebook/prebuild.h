// prebuild.h: fills the cache for many cells at once, on all cores, so that compilation_build finds
// their units ready. Identical units are built once.
#pragma once
#include "kernel/notebook/run.h"

// `done` counts cells.
typedef void PrebuildProgress(void *context, unsigned done);

// `cells` holds const Staging *. Fails only if it is stopped: a unit's errors are left for
// compilation_build to report.
bool prebuild(const Request *request, const GPtrArray *cells, PrebuildProgress *progress,
              void *context, Error *err);
