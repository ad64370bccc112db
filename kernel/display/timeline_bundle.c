#include "kernel/display/timeline_bundle.h"

#include "kernel/display/bundle.h"
#include "kernel/display/timeline_picture.h"
#include "kernel/display/timeline_text.h"
#include "runtime/shared/json.h"

// A span has only the keys that apply to it.
static json_t *publish_span(const TimelineSpan *span, const TimelineLane *lane,
                            const char *lane_label) {
    bool is_kernel = span->kind <= SPAN_GRAPH;
    const char *kind = span->kind == SPAN_GRAPH  ? "graph"
                       : span->kind == SPAN_FILL ? "fill"
                       : is_kernel               ? "kernel"
                                                 : "copy";
    json_t *row = json_pack("{s:s, s:o, s:o, s:i, s:f, s:f}", "kind", kind, "name",
                            json_text(timeline_span_label(span)), "stream", json_text(lane_label),
                            "device", lane->device, "start_us", span->time.start_us, "duration_us",
                            span->time.duration_us);
    if (!is_kernel)
        json_object_set_new(row, "bytes", json_integer((json_int_t)span->bytes));
    if (span->kind == SPAN_LIBRARY_KERNEL)
        json_object_set_new(row, "library", json_true());
    if (span->is_pageable)
        json_object_set_new(row, "pageable", json_true());
    return row;
}

static json_t *publish(const Timeline *timeline, const TimelineSums *sums) {
    g_autoptr(GPtrArray) labels = timeline_lane_labels(timeline);
    json_t *spans = json_array();
    LIST_EACH (TimelineSpan, span, timeline->spans)
        json_array_append_new(
            spans, publish_span(span, &timeline->lanes.at[span->lane], labels->pdata[span->lane]));
    return json_pack("{s:o, s:f, s:f, s:f, s:I}", "spans", spans, "span_us", sums->span_us,
                     "busy_us", sums->busy_us, "overlap_us", sums->overlap_us, "omitted",
                     (json_int_t)timeline->omitted);
}

// A cell's stray write can spoil what its worker sends.
static bool is_sound(const Timeline *timeline) {
    bool ok = true;
    LIST_EACH (TimelineLane, lane, timeline->lanes)
        ok &= (unsigned)lane->kind <= LANE_LIBRARY;
    LIST_EACH (TimelineSpan, span, timeline->spans)
        ok &= (size_t)span->lane < timeline->lanes.count;
    return ok;
}

json_t *timeline_render(const Timeline *timeline) {
    if (!is_sound(timeline))
        return bundle_new(g_strdup("The timeline was damaged."), NULL);
    g_auto(Store) store = {0};
    TimelineSums sums = timeline_sum_up(timeline, &store);
    json_t *bundle = bundle_new(timeline_text(timeline, &sums), NULL);
    bundle_add_picture(bundle, timeline_picture(timeline, sums.span_us));
    g_autofree char *caption = g_strdup_printf("The first %d streams.", TIMELINE_DRAWN_LANES);
    if (timeline->lanes.count > TIMELINE_DRAWN_LANES)
        bundle_add_caption(bundle, caption);
    bundle_set_figures(bundle, "timeline", publish(timeline, &sums));
    return bundle;
}
