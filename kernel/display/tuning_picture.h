// tuning_picture.h: the pictures of a sweep, from the groups of tuning_rank.
#pragma once
#include "kernel/display/rate_figures.h"

// Both add a picture to `bundle`, and a caption if it leaves variants out. Some variant works.

// The times of one group, with a bar for each variant.
void tuning_picture_add_bars(json_t *bundle, const json_t *group);
// A curve for each variant against the size `over`: of a rate, or of the time if `kind` is NULL.
void tuning_picture_add_curves(json_t *bundle, const json_t *groups, const char *over,
                               const RateKind *kind);
