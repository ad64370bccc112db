#include "runtime/launch/timeline.h"

#include "runtime/base/running.h"
#include "runtime/base/variables.h"
#include "runtime/check/check_clock.h"
#include "runtime/device/device.h"
#include "runtime/device/stream_table.h"
#include "runtime/launch/pauses.h"
#include "runtime/shared/text.h"

// A moment that the host and one device have both read from their clocks.
typedef struct {
    cudaEvent_t event;
    double host_us;
} Moment;

typedef struct {
    TimelineLane lane;
    cudaStream_t handle;
    const GThread *thread; // Of a per-thread default stream.
    bool is_ended, has_id;
    uint32_t id; // CUPTI's.
    int place;   // In the timeline's lanes, plus 1; 0 while it has no span.
} Stream;

struct OpenSpan {
    TimelineSpan span; // Its lane is an index of `streams`.
    cudaStream_t stream;
    cudaEvent_t start, stop;
    uint64_t stretch;
};

static struct {
    GMutex lock;
    uint64_t stretch; // Tells one from the next.
    GArray *streams;  // NULL between stretches, as are the next two.
    GPtrArray *spans;
    GArray *pauses;
    Moment origins[DEVICE_MAX_COUNT]; // A device's events are measured from its own.
    double rates[DEVICE_MAX_COUNT];   // Of each device's clock, where the host's is 1.
    cudaStream_t idle_streams[DEVICE_MAX_COUNT];
    _Atomic uint64_t omitted;
} recording;

// It has a lock of its own, as a CuptiListener must.
static struct {
    GMutex lock;
    GArray *kernels; // NULL between stretches.
} heard;

// Clocks

enum { MOMENT_TRIES = 8, MOMENT_DOUBT_US = 25 };

// On the current device. False if it cannot be had.
static bool mark_moment(Moment *moment) {
    const Device *device = device_if_open();
    cudaStream_t *stream = &recording.idle_streams[device->current()];
    if (stream_table_is_capturing() ||
        (!*stream && device->stream_create(cudaStreamNonBlocking, 0, stream)) ||
        device->event_create(cudaEventDefault, &moment->event))
        return false;
    for (int try = 0; try < MOMENT_TRIES; try++) {
        gint64 before_us = g_get_monotonic_time();
        device->event_record(moment->event, *stream);
        stream_table_wait_for_stream(*stream, G_USEC_PER_SEC / 100);
        moment->host_us = (double)g_get_monotonic_time();
        if (moment->host_us - (double)before_us <= MOMENT_DOUBT_US)
            break;
    }
    return true;
}

static bool has_origin(void) {
    Moment *origin = &recording.origins[device_if_open()->current()];
    return origin->event || mark_moment(origin);
}

static bool measure_us(cudaEvent_t start, cudaEvent_t stop, double *elapsed_us) {
    float elapsed_ms = 0;
    cudaError_t status = device_if_open()->event_elapsed(start, stop, &elapsed_ms);
    *elapsed_us = (double)elapsed_ms * 1e3;
    return !status;
}

static bool locate(int ordinal, cudaEvent_t start, cudaEvent_t stop, Interval *interval) {
    const Moment *origin = &recording.origins[ordinal];
    bool ok = measure_us(origin->event, start, &interval->start_us) &&
              measure_us(start, stop, &interval->duration_us);
    interval->start_us += origin->host_us;
    return ok;
}

// The two clocks drift apart by some microseconds in a second, which is a small kernel's length.
static double rate_of(int ordinal) {
    const Moment *origin = &recording.origins[ordinal];
    if (!origin->event || recording.rates[ordinal] > 0)
        return origin->event ? recording.rates[ordinal] : 1;
    g_auto(DeviceVisit) visit = device_visit(ordinal);
    Moment now = {0};
    double device_us;
    bool is_known = !visit.status && mark_moment(&now) &&
                    measure_us(origin->event, now.event, &device_us) &&
                    now.host_us > origin->host_us;
    if (now.event)
        device_if_open()->event_destroy(now.event);
    return recording.rates[ordinal] = is_known ? device_us / (now.host_us - origin->host_us) : 1;
}

static void note_pause(cudaEvent_t begin, cudaEvent_t end) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recording.lock);
    Interval pause;
    if (recording.pauses && recording.spans->len < TIMELINE_MAX_SPANS && has_origin() &&
        locate(device_if_open()->current(), begin, end, &pause))
        g_array_append_val(recording.pauses, pause);
}

// Streams

static Stream *stream_at(int index) {
    return &g_array_index(recording.streams, Stream, index);
}

static int add_stream(Stream stream) {
    g_array_append_val(recording.streams, stream);
    return (int)recording.streams->len - 1;
}

static int find_stream(cudaStream_t handle, int ordinal) {
    handle = handle == cudaStreamLegacy ? NULL : handle;
    LaneKind kind = !handle                         ? LANE_DEFAULT
                    : handle == cudaStreamPerThread ? LANE_PER_THREAD
                                                    : LANE_CREATED;
    const GThread *thread = kind == LANE_PER_THREAD ? g_thread_self() : NULL;
    for (int i = 0; i < (int)recording.streams->len; i++) {
        const Stream *stream = stream_at(i);
        if (!stream->is_ended && stream->handle == handle && stream->thread == thread &&
            stream->lane.device == ordinal)
            return i;
    }
    return add_stream((Stream){{.kind = kind, .device = ordinal}, handle, .thread = thread});
}

// Whether it is a stream or an array of them, and not a pointer to one.
static bool holds_streams(const char *type) {
    return g_str_has_prefix(type, "CUstream_st*") && strchr(type, '*') == strrchr(type, '*') &&
           !strpbrk(type, "&(");
}

// "s" or "streams[2]", or NULL. An older variable may hold the handle of a stream that is gone, so
// the newest wins.
static const char *name_of(cudaStream_t handle) {
    g_autoptr(GArray) variables = variables_list();
    for (guint i = variables->len; i-- > 0;) {
        const Variable *variable = &g_array_index(variables, Variable, i);
        if (!holds_streams(variable->type))
            continue;
        const cudaStream_t *held = (const cudaStream_t *)(uintptr_t)variable->address;
        for (size_t at = 0; at < variable->size / sizeof(cudaStream_t); at++) {
            if (held[at] != handle)
                continue;
            g_autofree char *element = g_strdup_printf("%s[%zu]", variable->name, at);
            return strchr(variable->type, '[') ? g_intern_string(element) : variable->name;
        }
    }
    return NULL;
}

// Learns what can be asked only of a live stream.
static void end_stream(Stream *stream) {
    if (stream->is_ended)
        return;
    stream->is_ended = true;
    if (stream->lane.kind == LANE_CREATED)
        stream->lane.name = name_of(stream->handle);
    if (!cupti_is_tracing() || (stream->thread && stream->thread != g_thread_self()))
        return;
    g_auto(DeviceVisit) visit = device_visit(stream->lane.device);
    stream->has_id = !visit.status && cupti_stream_id(device_if_open()->driver_context(),
                                                      stream->handle, &stream->id);
}

// A library may have used streams that nothing else has.
static void end_streams(const GArray *kernels) {
    g_autoptr(GPtrArray) created = kernels->len ? stream_table_list_streams() : NULL;
    for (guint i = created ? created->len : 0; i-- > 0;) {
        int ordinal = stream_table_device_of(created->pdata[i]);
        if (ordinal >= 0)
            find_stream(created->pdata[i], ordinal);
    }
    ARRAY_EACH (const LibraryKernel, kernel, kernels)
        find_stream(NULL, kernel->device);
    ARRAY_EACH (Stream, stream, recording.streams)
        end_stream(stream);
}

static int stream_of(const LibraryKernel *kernel) {
    for (int i = 0; i < (int)recording.streams->len; i++) {
        const Stream *stream = stream_at(i);
        if (stream->has_id && stream->id == kernel->stream_id &&
            stream->lane.device == kernel->device)
            return i;
    }
    return add_stream((Stream){{.kind = LANE_LIBRARY, .device = kernel->device},
                               .is_ended = true,
                               .has_id = true,
                               .id = kernel->stream_id});
}

void timeline_end_stream(cudaStream_t handle) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recording.lock);
    int ordinal = recording.streams ? stream_table_device_of(handle) : -1;
    if (ordinal >= 0 && recording.spans->len < TIMELINE_MAX_SPANS)
        end_stream(stream_at(find_stream(handle, ordinal)));
}

// Recording

static void open_span_free(void *pointer) {
    OpenSpan *open = pointer;
    if (open->start)
        device_if_open()->event_destroy(open->start);
    if (open->stop)
        device_if_open()->event_destroy(open->stop);
    g_free(open);
}

static GArray *exchange_heard(GArray *kernels) {
    cupti_flush();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&heard.lock);
    GArray *old = heard.kernels;
    heard.kernels = kernels;
    return old;
}

static void clear(void) {
    g_clear_pointer(&recording.streams, g_array_unref);
    g_clear_pointer(&recording.spans, g_ptr_array_unref);
    g_clear_pointer(&recording.pauses, g_array_unref);
    for (int ordinal = 0; ordinal < DEVICE_MAX_COUNT; ordinal++) {
        if (recording.origins[ordinal].event)
            device_if_open()->event_destroy(recording.origins[ordinal].event);
        recording.origins[ordinal] = (Moment){0};
        recording.rates[ordinal] = 0;
    }
    recording.omitted = 0;
    recording.stretch++;
    check_clock_set_listener(NULL);
}

void timeline_begin(void) {
    GArray *stale = exchange_heard(g_array_new(false, false, sizeof(LibraryKernel)));
    g_clear_pointer(&stale, g_array_unref);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recording.lock);
    clear();
    recording.streams = g_array_new(false, false, sizeof(Stream));
    recording.spans = g_ptr_array_new_with_free_func(open_span_free);
    recording.pauses = g_array_new(false, false, sizeof(Interval));
    check_clock_set_listener(note_pause);
    if (cupti_is_tracing()) // A library may be the first to launch.
        has_origin();
}

static bool is_recording(void) {
    return this_cell.is_profiled && !this_cell.is_repeating;
}

void timeline_omit_span(void) {
    if (is_recording())
        recording.omitted++;
}

void timeline_prepare(void) {
    if (!is_recording())
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recording.lock);
    has_origin();
}

OpenSpan *timeline_open_span(TimelineSpan span, cudaStream_t stream) {
    if (!is_recording() || stream_table_is_captured(stream))
        return NULL;
    const Device *device = device_if_open();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recording.lock);
    OpenSpan open = {span, stream, .stretch = recording.stretch};
    bool is_timed = recording.spans && recording.spans->len < TIMELINE_MAX_SPANS && has_origin();
    if (is_timed)
        open.span.lane = find_stream(stream, device->current());
    OpenSpan *kept = g_memdup2(&open, sizeof open);
    if (is_timed && !device->event_create(cudaEventDefault, &kept->start) &&
        !device->event_create(cudaEventDefault, &kept->stop) &&
        !device->event_record(kept->start, stream))
        return kept;
    open_span_free(kept);
    recording.omitted++;
    return NULL;
}

void timeline_close_span(OpenSpan *open, cudaError_t status) {
    if (!open)
        return;
    bool is_whole = !status && !device_if_open()->event_record(open->stop, open->stream);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recording.lock);
    if (is_whole && open->stretch == recording.stretch)
        g_ptr_array_add(recording.spans, open);
    else
        open_span_free(open);
}

void timeline_add_library_kernel(const LibraryKernel *kernel) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&heard.lock);
    if (heard.kernels && heard.kernels->len < TIMELINE_MAX_SPANS)
        g_array_append_vals(heard.kernels, kernel, 1);
    else if (heard.kernels)
        recording.omitted++;
}

// Taking

static void add_timed_spans(GArray *spans) {
    for (guint i = 0; i < recording.spans->len; i++) {
        OpenSpan *open = recording.spans->pdata[i];
        if (locate(stream_at(open->span.lane)->lane.device, open->start, open->stop,
                   &open->span.time))
            g_array_append_val(spans, open->span);
        else
            recording.omitted++;
    }
}

static void add_library_spans(GArray *spans, const GArray *kernels, Store *store) {
    ARRAY_EACH (const LibraryKernel, kernel, kernels) {
        if (kernel->device >= DEVICE_MAX_COUNT)
            continue;
        double origin_us = recording.origins[kernel->device].host_us;
        double start_us = origin_us + (kernel->start_us - origin_us) * rate_of(kernel->device);
        TimelineSpan span = {SPAN_LIBRARY_KERNEL,
                             store_keep(store, text_short_kernel_name(kernel->symbol)),
                             .lane = stream_of(kernel), .time = {start_us, kernel->duration_us}};
        g_array_append_val(spans, span);
    }
}

static int by_start(const void *left, const void *right) {
    double a = ((const TimelineSpan *)left)->time.start_us,
           b = ((const TimelineSpan *)right)->time.start_us;
    return (a > b) - (a < b);
}

// By device, and then in order of first use. The spans then point into it.
static GArray *list_lanes(GArray *spans) {
    GArray *lanes = g_array_new(false, false, sizeof(TimelineLane));
    ARRAY_EACH (const TimelineSpan, span, spans)
        stream_at(span->lane)->place = 1;
    for (int ordinal = 0; ordinal < DEVICE_MAX_COUNT; ordinal++)
        ARRAY_EACH (Stream, stream, recording.streams)
            if (stream->place && stream->lane.device == ordinal)
                stream->place = (int)g_array_append_val(lanes, stream->lane)->len;
    ARRAY_EACH (TimelineSpan, span, spans)
        span->lane = stream_at(span->lane)->place - 1;
    return lanes;
}

bool timeline_take(Timeline *timeline, Store *store) {
    g_autoptr(GArray) kernels = exchange_heard(NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recording.lock);
    if (!kernels || recording.spans->len + kernels->len < 2) {
        clear();
        return false;
    }
    end_streams(kernels);
    GArray *spans = g_array_new(false, false, sizeof(TimelineSpan));
    add_timed_spans(spans);
    add_library_spans(spans, kernels, store);
    g_array_sort(spans, by_start);
    guint kept = MIN(spans->len, TIMELINE_MAX_SPANS);
    *timeline = (Timeline){.omitted = recording.omitted + spans->len - kept,
                           .on_cpu = device_if_open()->interprets_ptx};
    g_array_set_size(spans, kept);
    timeline->met_checks = pauses_cut_out(recording.pauses, spans);
    store_keep_list(store, &timeline->lanes, list_lanes(spans));
    store_keep_list(store, &timeline->spans, spans);
    clear();
    return timeline->spans.count >= 2;
}
