// picture.h: the data for a preview's picture, in the form that preview.h gives.
#pragma once
#include "runtime/arrays/lanes.h"
#include "runtime/arrays/preview/summary.h"

typedef struct {
    const char *label;
    const char *plot; // As asked; "" for what suits the array.
    View view;        // Not empty.
    const Lanes *lanes;
} Subject;

// Summarises each lane, and sets "picture" in `preview` if there is one to draw. For an array of
// plain numbers, a line or a heat map comes from the same pass.
bool picture_add(json_t *preview, const Subject *subject, Summary *summaries, Error *err);
