#include "runtime/check/check_clock.h"

#include "runtime/base/running.h"
#include "runtime/device/device.h"
#include "runtime/device/stream_table.h"

#define NS_PER_S INT64_C(1000000000)

// The stream is idle, so only another thread's work can hold up its mark for this long.
enum { MARK_TIMEOUT_US = 20000 };
enum { CHORE_PATIENCE_US = 5000 }; // For the fills and copies that come just before a stopwatch.

typedef enum { WALL, PROCESS, THREAD, CLOCK_KINDS } ClockKind;

static const clockid_t measuring[CLOCK_KINDS] = {CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID,
                                                 CLOCK_THREAD_CPUTIME_ID};

typedef struct {
    cudaEvent_t begin, end;
} Marks;

static struct {
    GMutex lock; // For all but the marks.
    bool is_paused;
    _Atomic bool is_watched;
    int64_t began_ns[CLOCK_KINDS];
    int64_t behind_ns[THREAD];
    int64_t device_behind_ns;
    GHashTable *events; // To device_behind_ns as it was at the event's recording.
    GArray *marks_by_device;
    PauseListener *_Atomic listener;
} clocks;
static _Thread_local int64_t thread_behind_ns;

static int64_t to_ns(struct timespec time) {
    return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static struct timespec moved(struct timespec time, int64_t ns) {
    int64_t fraction = time.tv_nsec + ns % NS_PER_S + NS_PER_S;
    struct timespec result = {.tv_nsec = fraction % NS_PER_S};
    bool overflows = __builtin_add_overflow(time.tv_sec, ns / NS_PER_S + fraction / NS_PER_S - 1,
                                            &result.tv_sec);
    return overflows ? time : result;
}

static int64_t now_ns(ClockKind kind) {
    struct timespec time;
    clock_gettime(measuring[kind], &time);
    return to_ns(time);
}

// Pausing

// An event that cannot be made stays NULL, and the host's measure of the pause then stands in.
static const Marks *current_marks(void) {
    const Device *device = device_if_open();
    guint ordinal = (guint)device->current();
    if (!clocks.marks_by_device)
        clocks.marks_by_device = g_array_new(false, true, sizeof(Marks));
    if (ordinal >= clocks.marks_by_device->len)
        g_array_set_size(clocks.marks_by_device, ordinal + 1);
    Marks *marks = &g_array_index(clocks.marks_by_device, Marks, ordinal);
    if (!marks->begin)
        device->event_create(cudaEventDefault, &marks->begin);
    if (!marks->end)
        device->event_create(cudaEventDefault, &marks->end);
    return marks;
}

void check_clock_mark_begin(cudaStream_t stream) {
    device_if_open()->event_record(current_marks()->begin, stream);
}

void check_clock_begin(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clocks.lock);
    for (ClockKind kind = 0; kind < CLOCK_KINDS; kind++)
        clocks.began_ns[kind] = now_ns(kind);
    clocks.is_paused = true;
}

void check_clock_mark_end(cudaStream_t stream) {
    device_if_open()->event_record(current_marks()->end, stream);
}

// Negative if the device cannot tell.
static int64_t between_marks_ns(void) {
    const Device *device = device_if_open();
    const Marks *marks = current_marks();
    gint64 deadline = g_get_monotonic_time() + MARK_TIMEOUT_US;
    while (device->event_query(marks->end) == cudaErrorNotReady &&
           g_get_monotonic_time() < deadline)
        g_thread_yield();
    float elapsed_ms;
    return device->event_elapsed(marks->begin, marks->end, &elapsed_ms)
               ? -1
               : (int64_t)((double)elapsed_ms * 1e6);
}

void check_clock_set_listener(PauseListener *listener) {
    clocks.listener = listener;
}

void check_clock_end(void) {
    int64_t device_ns = between_marks_ns();
    PauseListener *listener = clocks.listener;
    if (listener && device_ns >= 0)
        listener(current_marks()->begin, current_marks()->end);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clocks.lock);
    int64_t host_ns = now_ns(WALL) - clocks.began_ns[WALL];
    if (device_ns < 0)
        device_ns = host_ns;
    clocks.device_behind_ns += device_ns;
    // This thread may have noticed the mark late, with the kernel long under way.
    clocks.behind_ns[WALL] += MIN(host_ns, device_ns);
    clocks.behind_ns[PROCESS] += now_ns(PROCESS) - clocks.began_ns[PROCESS];
    thread_behind_ns += now_ns(THREAD) - clocks.began_ns[THREAD];
    clocks.is_paused = false;
}

Chore check_clock_begin_chore(void) {
    bool is_unseen = !check_clock_is_watched() || stream_table_is_capturing() ||
                     stream_table_wait_for_all(CHORE_PATIENCE_US) != cudaSuccess;
    return (Chore){is_unseen ? 0 : now_ns(WALL), now_ns(THREAD)};
}

void check_clock_end_chore(Chore chore) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clocks.lock);
    if (!chore.began_ns || clocks.is_paused)
        return;
    int64_t taken_ns = now_ns(WALL) - chore.began_ns, worked_ns = now_ns(THREAD) - chore.thread_ns;
    clocks.device_behind_ns += taken_ns;
    clocks.behind_ns[WALL] += taken_ns;
    clocks.behind_ns[PROCESS] += worked_ns;
    thread_behind_ns += worked_ns;
}

// The host's clocks

void check_clock_reset(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clocks.lock);
    clocks.behind_ns[WALL] = 0;
    clocks.is_watched = false;
}

bool check_clock_is_watched(void) {
    return clocks.is_watched || this_cell.is_profiled;
}

// Whether other work could run beside this stream's.
static bool has_company(cudaStream_t stream) {
    if (__builtin_popcountll(this_cell.devices_used) > 1)
        return true;
    if (!stream || stream == cudaStreamLegacy)
        return stream_table_has_non_blocking();
    if (stream == cudaStreamPerThread)
        return stream_table_stream_count() > 0 || this_cell.threads > 1;
    return stream_table_stream_count() > 1 || stream_table_has_non_blocking();
}

bool check_clock_must_hurry(cudaStream_t stream) {
    return this_cell.is_profiled && this_cell.check != CHECK_FULL && has_company(stream) &&
           !stream_table_is_capturing() && stream_table_wait_for_all(0) == cudaErrorNotReady;
}

// Under the lock. Negative ids are the CPU clocks of other processes and threads.
static int64_t lag_ns(clockid_t clock) {
    if (clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID)
        return clock < 0 ? 0 : thread_behind_ns;
    ClockKind kind = clock == CLOCK_PROCESS_CPUTIME_ID ? PROCESS : WALL;
    return clocks.behind_ns[kind] + (clocks.is_paused ? now_ns(kind) - clocks.began_ns[kind] : 0);
}

// Two real readings make up one during a pause, and their jitter must not turn a clock back.
static struct timespec steadied(struct timespec time) {
    static int64_t latest_ns;
    int64_t ns = to_ns(time);
    latest_ns = MAX(latest_ns, ns);
    return moved(time, latest_ns - ns);
}

int check_clock_read(clockid_t clock, struct timespec *time) {
    struct timespec read;
    g_mutex_lock(&clocks.lock);
    clocks.is_watched = true;
    int result = clock_gettime(clock, &read);
    if (result == 0)
        read = moved(read, -lag_ns(clock));
    if (result == 0 && clock == CLOCK_MONOTONIC)
        read = steadied(read);
    g_mutex_unlock(&clocks.lock);
    if (result == 0)
        *time = read; // A bad pointer faults here, with no lock held.
    return result;
}

struct timespec check_clock_real_deadline(clockid_t clock, struct timespec deadline) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clocks.lock);
    bool is_valid = deadline.tv_nsec >= 0 && deadline.tv_nsec < NS_PER_S;
    return is_valid ? moved(deadline, lag_ns(clock)) : deadline;
}

// Events

void check_clock_note_event(cudaEvent_t event) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clocks.lock);
    clocks.is_watched = true;
    if (!clocks.events)
        clocks.events = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(clocks.events, event, GSIZE_TO_POINTER((gsize)clocks.device_behind_ns));
}

void check_clock_forget_event(cudaEvent_t event) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clocks.lock);
    if (clocks.events)
        g_hash_table_remove(clocks.events, event);
}

float check_clock_discount_ms(cudaEvent_t start, cudaEvent_t end, float elapsed_ms) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clocks.lock);
    void *at_start, *at_end;
    if (!clocks.events || !g_hash_table_lookup_extended(clocks.events, start, NULL, &at_start) ||
        !g_hash_table_lookup_extended(clocks.events, end, NULL, &at_end))
        return elapsed_ms;
    double paused_ms = (double)((intptr_t)at_end - (intptr_t)at_start) / 1e6;
    float left_ms = (float)(elapsed_ms - paused_ms);
    return (left_ms < 0) == (elapsed_ms < 0) ? left_ms : 0;
}
