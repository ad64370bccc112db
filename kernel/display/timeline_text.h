// timeline_text.h: a timeline in words: how long it took, what each stream did, and what
// overlapped.
#pragma once
#include <glib.h>

#include "runtime/shared/figures.h"

// What a span is called, such as "saxpy" or "host to device". Interned.
const char *timeline_span_label(const TimelineSpan *span);
// What each lane is called, such as "streams[1]". The array owns its strings.
GPtrArray *timeline_lane_labels(const Timeline *timeline);

typedef struct {
    const char *first, *second; // Labels of spans, which ran on different streams.
    double time_us;
} Overlap;

typedef struct {
    double span_us;         // From the first start to the last end.
    double busy_us;         // While anything ran.
    double overlap_us;      // While several streams did.
    LIST(Overlap) overlaps; // The longest first.
} TimelineSums;

TimelineSums timeline_sum_up(const Timeline *timeline, Store *store);
char *timeline_text(const Timeline *timeline, const TimelineSums *sums);
