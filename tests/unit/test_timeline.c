#include <criterion/criterion.h>

#include "kernel/display/launches.h"
#include "kernel/display/timeline_bundle.h"
#include "kernel/display/timeline_text.h"
#include "runtime/launch/pauses.h"
#include "runtime/shared/json.h"

static GArray *array_of(const void *items, guint count, guint item_bytes) {
    return g_array_append_vals(g_array_new(false, false, item_bytes), items, count);
}

Test(timeline, a_pause_shortens_only_the_gaps) {
    const TimelineSpan given[] = {
        {.time = {1000, 100}}, {.time = {5110, 400}}, {.time = {6000, 10}}};
    const Interval taken[] = {{0, 1000}, {1105, 4000}, {5300, 600}};
    for (guint count = 2; count <= 3; count++) {
        g_autoptr(GArray) spans = array_of(given, 3, sizeof(TimelineSpan));
        g_autoptr(GArray) pauses = array_of(taken, count, sizeof(Interval));
        cr_expect_eq(pauses_cut_out(pauses, spans), count == 3);
        const TimelineSpan *moved = (const TimelineSpan *)spans->data;
        cr_expect(moved[0].time.start_us == 0 && moved[1].time.start_us == 110);
        cr_expect_eq(moved[1].time.duration_us, 400);
        cr_expect_eq(moved[2].time.start_us, count == 3 ? 610 : 1000);
    }
}

static const TimelineLane lanes[] = {
    {LANE_CREATED, .name = "a"}, {.kind = LANE_CREATED}, {.kind = LANE_LIBRARY}};
static const TimelineSpan spans[] = {
    {SPAN_HOST_TO_DEVICE, "host to device", .lane = 0, .time = {0, 100}},
    {SPAN_KERNEL, "k<b>", .lane = 1, .time = {40, 110}},
    {SPAN_LIBRARY_KERNEL, "k<b>", .lane = 2, .time = {80, 50}},
    {SPAN_FILL, .lane = 0, .time = {200, 50}},
    {SPAN_FILL, .lane = 0, .time = {245, 5}}, // One stream never overlaps with itself.
};
static const Timeline three_streams = {{lanes, G_N_ELEMENTS(lanes)},
                                       .spans = {spans, G_N_ELEMENTS(spans)}};

Test(timeline, counts_each_moment_of_an_overlap_once) {
    g_auto(Store) store = {0};
    TimelineSums sums = timeline_sum_up(&three_streams, &store);
    cr_expect(sums.span_us == 250 && sums.busy_us == 200 && sums.overlap_us == 90);
    cr_assert_eq(sums.overlaps.count, 2);
    cr_expect_str_eq(sums.overlaps.at[0].first, "host to device");
    cr_expect_eq(sums.overlaps.at[0].time_us, 60);
    cr_expect_eq(sums.overlaps.at[1].first, sums.overlaps.at[1].second);
    cr_expect_eq(sums.overlaps.at[1].time_us, 50);
}

Test(timeline, publishes_its_spans) {
    json_auto_t *bundle = timeline_render(&three_streams);
    const char *text, *stream;
    json_t *published;
    int is_library;
    cr_assert_not(json_unpack(bundle, "{s:{s:s}, s:{s:{s:{s:o}}}}", "data", "text/plain", &text,
                              "metadata", "icuda", "timeline", "spans", &published));
    cr_expect(strstr(text, "k<b>"));
    cr_assert_not(json_unpack(json_array_get(published, 2), "{s:s, s:b}", "stream", &stream,
                              "library", &is_library));
    cr_expect_str_eq(stream, "library's stream 1");
}

Test(timeline, a_librarys_row_is_marked_and_not_counted_as_unchecked) {
    const LaunchRow rows[] = {{"own", 2, 2, .median_us = 1},
                              {"gemm", 5, .median_us = 1, .library = true}};
    json_auto_t *bundle = launches_render(&(LaunchTable){.launches = {rows, 2}}, -1, "%%check");
    const char *text = json_get_string(json_object_get(bundle, "data"), "text/plain");
    cr_expect(strstr(text, "gemm (library)") && strstr(text, "Checked: 2 of 2"), "got: %s", text);
}
