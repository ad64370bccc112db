// drawing.h: gathers the numbers that the picture of a preview is made from.
#pragma once
#include "runtime/arrays/lanes.h"
#include "runtime/arrays/preview/summary.h"

// An array to draw.
typedef struct {
    const char *label;
    View view;
    Unwritten unwritten; // The view leaves out its stretches.
    Lanes lanes;
    bool has_figures; // It has numbers, and some of them were written.
    Store *store;
    // What drawing fills in, if it has figures.
    PreviewPicture *picture;
    Summary summaries[LANES_LIMIT];
    int lane; // The one that is drawn.
} Subject;

// Whether arrays can share one picture. `plot` is as asked, or "" for what suits them.
bool drawing_can_overlay(const char *plot, const View *view);
// Summarises each lane of each subject, and draws its part of their picture.
bool drawing_make(Subject *subjects, size_t count, const char *plot, Error *err);
