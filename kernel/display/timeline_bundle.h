// timeline_bundle.h: the timeline of a profile as one output.
#pragma once
#include "runtime/shared/figures.h"

// A new bundle, with the figures in metadata.icuda.timeline.
json_t *timeline_render(const Timeline *timeline);
