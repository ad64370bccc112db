#include "kernel/display/timeline_text.h"

#include "kernel/display/table.h"
#include "runtime/shared/text.h"

enum { SHOWN_LANES = 12, SHOWN_LABELS = 4, SHOWN_OVERLAPS = 6 };

// Labels

const char *timeline_span_label(const TimelineSpan *span) {
    return g_intern_string(span->name ? span->name : "fill");
}

// Streams without a name are numbered in order of first use.
GPtrArray *timeline_lane_labels(const Timeline *timeline) {
    static const char *const kinds[] = {[LANE_DEFAULT] = "default stream",
                                        [LANE_PER_THREAD] = "per-thread stream",
                                        [LANE_CREATED] = "stream",
                                        [LANE_LIBRARY] = "library's stream"};
    unsigned counts[G_N_ELEMENTS(kinds)] = {0};
    bool names_devices = false;
    LIST_EACH (TimelineLane, lane, timeline->lanes)
        names_devices |= lane->device != 0;
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);
    LIST_EACH (TimelineLane, lane, timeline->lanes) {
        GString *label = g_string_new(lane->name ? lane->name : kinds[lane->kind]);
        if (!lane->name && lane->kind != LANE_DEFAULT)
            g_string_append_printf(label, " %u", ++counts[lane->kind]);
        if (names_devices)
            g_string_append_printf(label, " on device %d", lane->device);
        g_ptr_array_add(labels, g_string_free(label, false));
    }
    return labels;
}

// Sums

// Events are no more exact than this.
static const double least_overlap_us = 1;

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int longest_first(const void *left, const void *right) {
    return ascending(&((const Overlap *)right)->time_us, &((const Overlap *)left)->time_us);
}

static void add_overlap(GArray *overlaps, Overlap more) {
    ARRAY_EACH (Overlap, known, overlaps) {
        if ((known->first == more.first && known->second == more.second) ||
            (known->first == more.second && known->second == more.first)) {
            known->time_us += more.time_us;
            return;
        }
    }
    g_array_append_val(overlaps, more);
}

// The labels of what is running at a moment, with one for each busy lane.
static GPtrArray *running_at(const Timeline *timeline, double time_us) {
    GPtrArray *labels = g_ptr_array_new();
    g_autofree bool *is_busy = g_new0(bool, timeline->lanes.count);
    LIST_EACH (TimelineSpan, span, timeline->spans) {
        if (span->time.start_us > time_us || interval_end_us(span->time) <= time_us ||
            is_busy[span->lane])
            continue;
        is_busy[span->lane] = true;
        g_ptr_array_add(labels, (void *)timeline_span_label(span));
    }
    return labels;
}

// Each pair counts once, on however many streams it is running.
static void add_pairs(GArray *overlaps, const GPtrArray *running, double time_us) {
    g_autoptr(GPtrArray) distinct = g_ptr_array_new();
    g_autoptr(GPtrArray) doubled = g_ptr_array_new();
    for (guint i = 0; i < running->len; i++) {
        const char *label = running->pdata[i];
        if (!g_ptr_array_find(distinct, label, NULL)) {
            for (guint other = 0; other < distinct->len; other++)
                add_overlap(overlaps, (Overlap){distinct->pdata[other], label, time_us});
            g_ptr_array_add(distinct, (void *)label);
        } else if (!g_ptr_array_find(doubled, label, NULL)) {
            add_overlap(overlaps, (Overlap){label, label, time_us});
            g_ptr_array_add(doubled, (void *)label);
        }
    }
}

TimelineSums timeline_sum_up(const Timeline *timeline, Store *store) {
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(double));
    LIST_EACH (TimelineSpan, span, timeline->spans)
        g_array_append_vals(edges, (double[]){span->time.start_us, interval_end_us(span->time)}, 2);
    g_array_sort(edges, ascending);
    TimelineSums sums = {0};
    GArray *overlaps = g_array_new(false, false, sizeof(Overlap));
    for (guint i = 1; i < edges->len; i++) {
        double from_us = g_array_index(edges, double, i - 1);
        double length_us = g_array_index(edges, double, i) - from_us;
        g_autoptr(GPtrArray) running = running_at(timeline, from_us);
        sums.span_us += length_us;
        sums.busy_us += running->len > 0 ? length_us : 0;
        sums.overlap_us += running->len > 1 ? length_us : 0;
        add_pairs(overlaps, running, length_us);
    }
    g_array_sort(overlaps, longest_first);
    while (overlaps->len &&
           g_array_index(overlaps, Overlap, overlaps->len - 1).time_us < least_overlap_us)
        g_array_set_size(overlaps, overlaps->len - 1);
    if (!overlaps->len)
        sums.overlap_us = 0;
    store_keep_list(store, &sums.overlaps, overlaps);
    return sums;
}

// Words

static void append_time(GString *text, double time_us) {
    g_autofree char *time = table_time(time_us);
    g_string_append(text, time);
}

static void append_share(GString *text, double part_us, double whole_us) {
    append_time(text, part_us);
    g_string_append_printf(text, " (%.0f%%)", whole_us > 0 ? 100 * part_us / whole_us : 0);
}

static void append_rest(GString *text, const char *before, size_t count, size_t shown) {
    if (count > shown)
        g_string_append_printf(text, "%sand %zu more", before, count - shown);
}

static void append_lane(GString *text, const Timeline *timeline, int lane, const char *name) {
    json_auto_t *counts = json_object();
    double busy_us = 0;
    LIST_EACH (TimelineSpan, span, timeline->spans) {
        if (span->lane != lane)
            continue;
        const char *label = timeline_span_label(span);
        json_int_t count = json_integer_value(json_object_get(counts, label));
        json_object_set_new(counts, label, json_integer(count + 1));
        busy_us += span->time.duration_us;
    }
    g_string_append_printf(text, "\n  %s: ", name);
    append_time(text, busy_us);
    size_t shown = 0;
    for (void *at = json_object_iter(counts); at && shown < SHOWN_LABELS;
         at = json_object_iter_next(counts, at)) {
        long long count = json_integer_value(json_object_iter_value(at));
        g_string_append_printf(text, "%s%s", shown++ ? ", " : " in ", json_object_iter_key(at));
        if (count > 1)
            g_string_append_printf(text, " (%lld times)", count);
    }
    append_rest(text, " ", json_object_size(counts), shown);
}

static void append_overlaps(GString *text, const TimelineSums *sums) {
    g_string_append(text, "\nStreams overlapped for ");
    append_share(text, sums->overlap_us, sums->span_us);
    g_string_append_c(text, ':');
    for (size_t i = 0; i < MIN(sums->overlaps.count, SHOWN_OVERLAPS); i++) {
        const Overlap *overlap = &sums->overlaps.at[i];
        g_string_append_printf(text, "\n  %s with %s: ", overlap->first, overlap->second);
        append_time(text, overlap->time_us);
    }
    append_rest(text, "\n  ... ", sums->overlaps.count, SHOWN_OVERLAPS);
}

// What in the program keeps its streams from overlapping, as far as the spans show it.
static void append_reasons(GString *text, const Timeline *timeline, bool has_overlap) {
    unsigned pageable = 0, blocking = 0;
    bool has_default = false, has_created = false;
    LIST_EACH (TimelineSpan, span, timeline->spans) {
        pageable += span->is_pageable;
        blocking += span->is_blocking;
        has_default |= timeline->lanes.at[span->lane].kind == LANE_DEFAULT;
        has_created |= timeline->lanes.at[span->lane].kind == LANE_CREATED;
    }
    if (pageable)
        g_string_append_printf(text,
                               "\n%u asynchronous %s pageable host memory, which can make the host "
                               "wait. Allocate it with cudaMallocHost.",
                               pageable, pageable == 1 ? "copy used" : "copies used");
    if (has_overlap || timeline->lanes.count == 1)
        return;
    if (blocking)
        g_string_append_printf(text, "\nThe host waited for %u %s. cudaMemcpyAsync does not wait.",
                               blocking, blocking == 1 ? "copy" : "copies");
    if (has_default && has_created)
        g_string_append(text, "\nWork on the default stream never overlaps with another stream's, "
                              "unless that was made with cudaStreamNonBlocking.");
}

static void append_caveats(GString *text, const Timeline *timeline, bool has_overlap) {
    if (has_overlap)
        g_string_append(text, "\nA span starts when its stream is ready for it, so it includes any "
                              "wait for a part of the device that another stream is using.");
    if (timeline->met_checks)
        g_string_append(text,
                        "\nA check ran beside this work, and may have changed what overlapped.");
    if (timeline->omitted)
        g_string_append_printf(text, "\nThese are the first %zu spans; %llu more %s left out.",
                               timeline->spans.count, (unsigned long long)timeline->omitted,
                               timeline->omitted == 1 ? "is" : "are");
    if (timeline->on_cpu)
        g_string_append(text, "\nThis is the CPU device's timeline, not a GPU's.");
}

char *timeline_text(const Timeline *timeline, const TimelineSums *sums) {
    GString *text = g_string_new("Timeline: ");
    append_time(text, sums->span_us);
    g_string_append_printf(text, " on %zu stream%s, busy for ", timeline->lanes.count,
                           text_plural(timeline->lanes.count));
    append_share(text, sums->busy_us, sums->span_us);
    g_string_append_c(text, ':');
    g_autoptr(GPtrArray) labels = timeline_lane_labels(timeline);
    for (guint lane = 0; lane < MIN(labels->len, SHOWN_LANES); lane++)
        append_lane(text, timeline, (int)lane, labels->pdata[lane]);
    append_rest(text, "\n  ... ", labels->len, SHOWN_LANES);
    bool has_overlap = sums->overlaps.count > 0;
    if (has_overlap)
        append_overlaps(text, sums);
    else if (timeline->lanes.count == 1)
        g_string_append(text,
                        "\nNothing overlapped: it was all on one stream, which runs in order.");
    else
        g_string_append(text, "\nNothing overlapped.");
    append_reasons(text, timeline, has_overlap);
    append_caveats(text, timeline, has_overlap);
    return g_string_free(text, false);
}
