#include "runtime/api/copy_timing.h"

#include "runtime/base/running.h"
#include "runtime/device/stream_table.h"
#include "runtime/launch/timing.h"

typedef struct {
    uint64_t count, bytes;
    uint64_t large_count, largest_bytes;
    double timed_bytes, timed_s;
} Tally;

enum { DIRECTIONS = 4 };
static const char *const direction_names[DIRECTIONS] = {"host to host", "host to device",
                                                        "device to host", "device to device"};

static struct {
    GMutex lock;
    Tally tallies[DIRECTIONS];
    GQueue pending; // Of TimedCopy. Sampling keeps it to some hundreds.
} copies;

static int direction_of(const TimedCopy *copy) {
    return 2 * copy->from_device + copy->to_device;
}

static Tally *tally_of(const TimedCopy *copy) {
    return &copies.tallies[direction_of(copy)];
}

static void open_span(TimedCopy *copy) {
    int direction = direction_of(copy);
    TimelineSpan span = {(SpanKind)(SPAN_HOST_TO_HOST + direction), direction_names[direction],
                         copy->bytes, .is_pageable = copy->is_pageable,
                         .is_blocking = copy->is_blocking};
    if (copy->is_elsewhere)
        timeline_omit_span();
    else
        copy->span = timeline_open_span(span, copy->stream);
}

// A copy that dwarfs those before it decides the rate, so it is never passed over.
static bool is_sampled(const TimedCopy *copy) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies.lock);
    Tally *tally = tally_of(copy);
    bool is_chosen = samples_next_slot(&(Samples){.count = tally->large_count++}) >= 0 ||
                     copy->bytes / 2 >= tally->largest_bytes;
    if (is_chosen)
        tally->largest_bytes = MAX(tally->largest_bytes, copy->bytes);
    return is_chosen;
}

static void drop_events(TimedCopy *copy) {
    if (copy->start)
        device_if_open()->event_destroy(copy->start);
    if (copy->stop)
        device_if_open()->event_destroy(copy->stop);
    copy->start = copy->stop = NULL;
}

static cudaEvent_t event_new(void) {
    cudaEvent_t event = NULL;
    return device_if_open()->event_create(cudaEventDefault, &event) ? NULL : event;
}

void copy_timing_begin(TimedCopy *copy) {
    copy->is_left_out = this_cell.is_repeating || stream_table_is_captured(copy->stream);
    if (!copy->is_left_out)
        open_span(copy);
    if (copy->is_left_out || copy->is_elsewhere || copy->bytes < COPY_TIMED_BYTES ||
        stream_table_is_capturing() || !is_sampled(copy))
        return;
    copy->start = event_new();
    copy->stop = event_new();
    if (!copy->start || !copy->stop || device_if_open()->event_record(copy->start, copy->stream))
        drop_events(copy);
}

void copy_timing_end(TimedCopy *copy, cudaError_t status) {
    if (copy->stop && (status || device_if_open()->event_record(copy->stop, copy->stream)))
        drop_events(copy);
    timeline_close_span(copy->span, status);
    if (status || copy->is_left_out)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies.lock);
    tally_of(copy)->count++;
    tally_of(copy)->bytes += copy->bytes;
    if (copy->stop)
        g_queue_push_tail(&copies.pending, g_memdup2(copy, sizeof *copy));
}

bool copy_timing_is_notable(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies.lock);
    uint64_t bytes = 0;
    for (int direction = 0; direction < DIRECTIONS; direction++)
        bytes += copies.tallies[direction].bytes;
    return bytes >= COPY_TIMED_BYTES;
}

static void read_events(TimedCopy *copy) {
    const Device *device = device_if_open();
    float elapsed_ms = 0;
    if (!device->event_synchronize(copy->stop) &&
        !device->event_elapsed(copy->start, copy->stop, &elapsed_ms)) {
        tally_of(copy)->timed_bytes += (double)copy->bytes;
        tally_of(copy)->timed_s += elapsed_ms / 1e3;
    }
    drop_events(copy);
}

void copy_timing_take(LaunchTable *table, Store *store) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies.lock);
    for (TimedCopy *copy; (copy = g_queue_pop_head(&copies.pending)); g_free(copy))
        read_events(copy);
    GArray *rows = g_array_new(false, false, sizeof(CopyRow));
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        Tally tally = copies.tallies[direction];
        CopyRow row = {direction_names[direction], tally.count, tally.bytes,
                       tally.timed_s > 0 ? tally.timed_bytes / tally.timed_s : 0};
        if (row.count)
            g_array_append_val(rows, row);
        copies.tallies[direction] = (Tally){0};
    }
    store_keep_list(store, &table->copies, rows);
}
