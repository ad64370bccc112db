#include "runtime/device/stream_table.h"

#include <stdatomic.h>

#include "runtime/base/running.h"
#include "runtime/device/device.h"

enum {
    // A longer wait sleeps, for so small a part of its length that no stopwatch shows the delay.
    SPIN_US = 5000,
    SLEEP_DIVISOR = 128,
    LONGEST_SLEEP_US = 1000,
    STALL_US = 100000,
};

enum { ENDED = -1 };

static struct {
    GMutex lock;
    GQueue streams;
    GSList *non_blocking; // Some of those.
    GQueue orphans;      // Events at the end of the work of streams that were destroyed while busy.
    GHashTable *devices; // From each stream and event to its device, or to ENDED.
    atomic_bool has_ended_any;
} table;

static _Thread_local struct {
    uint64_t counted_in_cell;
    GSList *captures; // Of StreamCapture.
} this_thread;

void stream_table_note_call(int ordinal) {
    if (this_thread.counted_in_cell != this_cell.number) {
        this_thread.counted_in_cell = this_cell.number;
        this_cell.threads++;
    }
    uint64_t bit = UINT64_C(1) << ordinal;
    if (!(this_cell.devices_used & bit))
        this_cell.devices_used |= bit;
}

void stream_table_note_waiter(bool hears_host) {
    atomic_store_explicit(hears_host ? &this_cell.has_hosts_waiter : &this_cell.has_waiter, true,
                          memory_order_relaxed);
}

bool stream_table_may_be_stuck(void) {
    return this_cell.has_hosts_waiter ||
           (this_cell.has_waiter && (this_cell.threads > 1 || stream_table_stream_count() > 0));
}

bool stream_table_is_stalled(void) {
    return this_cell.is_stalled;
}

// Streams

bool stream_table_is_captured(cudaStream_t stream) {
    enum cudaStreamCaptureStatus capture;
    return device_if_open()->stream_capture_status(stream, &capture) == cudaSuccess &&
           capture != cudaStreamCaptureStatusNone;
}

static bool orphans_are_busy(void) {
    const Device *device = device_if_open();
    while (table.orphans.length &&
           device->event_query(table.orphans.head->data) != cudaErrorNotReady)
        device->event_destroy(g_queue_pop_head(&table.orphans));
    return table.orphans.length > 0;
}

static bool any_is_captured(void) {
    for (const GList *link = table.streams.head; link; link = link->next)
        if (stream_table_is_captured(link->data))
            return true;
    return stream_table_is_captured(cudaStreamPerThread);
}

void stream_table_add(const void *handle, bool is_stream) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    if (!table.devices)
        table.devices = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(table.devices, (void *)handle,
                        GINT_TO_POINTER(device_if_open()->current()));
    if (is_stream)
        g_queue_push_head(&table.streams, (void *)handle);
}

void stream_table_note_non_blocking(cudaStream_t stream) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    table.non_blocking = g_slist_prepend(table.non_blocking, stream);
}

void stream_table_remove_event(cudaEvent_t event) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    if (table.devices)
        g_hash_table_remove(table.devices, event);
}

void stream_table_remove_stream(cudaStream_t stream) {
    stream_table_end_capture(stream);
    stream_table_remove_event((cudaEvent_t)stream);
    const Device *device = device_if_open();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    table.non_blocking = g_slist_remove(table.non_blocking, stream);
    bool may_ask = !any_is_captured();
    if (!g_queue_remove(&table.streams, stream) || !may_ask)
        return;
    orphans_are_busy();
    cudaEvent_t end;
    if (device->event_create(cudaEventDisableTiming, &end) != cudaSuccess)
        return;
    if (device->event_record(end, stream) == cudaSuccess)
        g_queue_push_tail(&table.orphans, end);
    else
        device->event_destroy(end);
}

unsigned stream_table_stream_count(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    return table.streams.length;
}

GPtrArray *stream_table_list_streams(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    GPtrArray *list = g_ptr_array_new();
    for (const GList *link = table.streams.head; link; link = link->next)
        g_ptr_array_add(list, link->data);
    return list;
}

bool stream_table_has_non_blocking(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    return table.non_blocking != NULL;
}

bool stream_table_is_capturing(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    return any_is_captured();
}

void stream_table_begin_capture(StreamCapture capture) {
    this_thread.captures =
        g_slist_prepend(this_thread.captures, g_memdup2(&capture, sizeof capture));
}

// A relaxed capture may be ended by another thread, whose list then lacks it.
void stream_table_end_capture(cudaStream_t stream) {
    for (GSList *link = this_thread.captures; link; link = link->next) {
        if (((StreamCapture *)link->data)->stream == stream) {
            g_free(link->data);
            this_thread.captures = g_slist_delete_link(this_thread.captures, link);
            return;
        }
    }
}

bool stream_table_take_capture(StreamCapture *capture) {
    while (this_thread.captures) {
        *capture = *(StreamCapture *)this_thread.captures->data;
        stream_table_end_capture(capture->stream);
        if (stream_table_is_captured(capture->stream))
            return true;
    }
    return false;
}

// Resets

void stream_table_end_all(int ordinal) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    if (!table.devices)
        return;
    GHashTableIter each;
    g_hash_table_iter_init(&each, table.devices);
    for (void *owner; g_hash_table_iter_next(&each, NULL, &owner);)
        if (GPOINTER_TO_INT(owner) == ordinal)
            g_hash_table_iter_replace(&each, GINT_TO_POINTER(ENDED));
    table.has_ended_any = true;
}

int stream_table_device_of(const void *handle) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    void *owner;
    return table.devices && g_hash_table_lookup_extended(table.devices, handle, NULL, &owner)
               ? GPOINTER_TO_INT(owner)
               : ENDED;
}

cudaError_t stream_table_check(const void *handle, Error *err) {
    if (!table.has_ended_any)
        return cudaSuccess;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    if (GPOINTER_TO_INT(g_hash_table_lookup(table.devices, handle)) != ENDED)
        return cudaSuccess;
    error_set(err, ERROR_CUDA, "the stream or event was destroyed by cudaDeviceReset");
    return cudaErrorInvalidResourceHandle;
}

// Waiting

static cudaError_t query_default_streams(void) {
    const Device *device = device_if_open();
    cudaError_t status = device->stream_query(NULL);
    return status ? status : device->stream_query(cudaStreamPerThread);
}

static cudaError_t query_devices(void) {
    const Device *device = device_if_open();
    int current = device->current(), count = device->count();
    cudaError_t status = query_default_streams();
    for (int ordinal = 0; !status && ordinal < count; ordinal++) {
        if (ordinal == current || !(this_cell.devices_used >> ordinal & 1))
            continue;
        g_auto(DeviceVisit) visit = device_visit(ordinal);
        status = visit.status ? visit.status : query_default_streams();
    }
    return status;
}

static cudaError_t query_all(cudaStream_t unused G_GNUC_UNUSED) {
    cudaError_t status = query_devices();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table.lock);
    for (const GList *link = table.streams.head; !status && link; link = link->next)
        status = device_if_open()->stream_query(link->data);
    return !status && orphans_are_busy() ? cudaErrorNotReady : status;
}

void stream_table_rest(int64_t waited_us) {
    if (waited_us < SPIN_US)
        g_thread_yield();
    else
        g_usleep((gulong)MIN(waited_us / SLEEP_DIVISOR, LONGEST_SLEEP_US));
}

static cudaError_t poll_until(cudaError_t (*query)(cudaStream_t), cudaStream_t stream,
                              int64_t patience_us) {
    gint64 began = g_get_monotonic_time();
    cudaError_t status;
    while ((status = query(stream)) == cudaErrorNotReady && !running_interrupted()) {
        int64_t waited_us = g_get_monotonic_time() - began;
        if (waited_us >= patience_us) {
            this_cell.is_stalled = this_cell.is_stalled || waited_us >= STALL_US;
            break;
        }
        stream_table_rest(waited_us);
    }
    return status;
}

cudaError_t stream_table_wait_for_stream(cudaStream_t stream, int64_t patience_us) {
    return poll_until(device_if_open()->stream_query, stream, patience_us);
}

cudaError_t stream_table_wait_for_all(int64_t patience_us) {
    cudaError_t status = poll_until(query_all, NULL, patience_us);
    if (status == cudaSuccess)
        this_cell.has_waiter = this_cell.has_hosts_waiter = this_cell.is_stalled = false;
    return status;
}

cudaError_t stream_table_finish_stream(cudaStream_t stream) {
    gint64 began = g_get_monotonic_time();
    cudaError_t status;
    while ((status = device_if_open()->stream_query(stream)) == cudaErrorNotReady)
        stream_table_rest(g_get_monotonic_time() - began);
    return status;
}
