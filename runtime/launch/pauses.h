// pauses.h: takes the time that checks took out of a timeline.
#pragma once
#include <glib.h>
#include <stdbool.h>

// Moves `spans`, which are TimelineSpans in order of their starts, so that the first starts at 0
// and the gaps between them lose what `pauses`, which are Intervals, cover of them. Spans keep
// their lengths and their overlaps. True if a span was running during a pause, which may have held
// others back.
bool pauses_cut_out(const GArray *pauses, GArray *spans);
