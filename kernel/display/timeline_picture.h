// timeline_picture.h: a timeline as a row of bars for each stream.
#pragma once
#include "kernel/display/canvas.h"
#include "runtime/shared/figures.h"

// Later lanes are not drawn.
enum { TIMELINE_DRAWN_LANES = 32 };

// `span_us` is where its last span ends.
Canvas *timeline_picture(const Timeline *timeline, double span_us);
