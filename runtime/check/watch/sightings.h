// sightings.h: gives what a watch has seen the user's names and a remedy, and reports it.
#pragma once
#include "runtime/base/running.h"
#include "runtime/check/watch/run.h"

typedef struct {
    const MirrorSource *source;
    const DeviceLaunch *launch;
    const Program *program;
    Site site;
} SightingContext;

// Whether one of `others` is of a like kind, and on one of its lines.
bool sightings_share_line(const GArray *others, const Sighting *sighting);

// In full, the first that can be an error is put in `err`. The rest are warnings, each of which
// comes once for a line in a cell.
void sightings_report(const GArray *sightings, const SightingContext *context, Error *err);
