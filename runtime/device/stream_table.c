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

static _Atomic uint64_t cell = 1, devices_used;
static _Thread_local uint64_t counted_in_cell;
static atomic_uint threads;
static atomic_bool has_waiter, has_hosts_waiter, is_stalled;

static GMutex lock;
static GQueue streams;
static GQueue orphans; // Events at the end of the work of streams that were destroyed while busy.

void stream_table_begin_cell(void) {
    threads = 0;
    cell++;
    devices_used = 0;
    has_waiter = has_hosts_waiter = is_stalled = false;
}

void stream_table_note_call(int ordinal) {
    if (counted_in_cell != cell) {
        counted_in_cell = cell;
        threads++;
    }
    uint64_t bit = UINT64_C(1) << ordinal;
    if (!(devices_used & bit))
        devices_used |= bit;
}

void stream_table_note_waiter(bool hears_host) {
    atomic_store_explicit(hears_host ? &has_hosts_waiter : &has_waiter, true, memory_order_relaxed);
}

bool stream_table_may_be_stuck(void) {
    return has_hosts_waiter || (has_waiter && (threads > 1 || stream_table_stream_count() > 0));
}

bool stream_table_is_stalled(void) {
    return is_stalled;
}

// Streams

static bool is_captured(cudaStream_t stream) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    device_if_open()->stream_capture_status(stream, &capture);
    return capture != cudaStreamCaptureStatusNone;
}

static bool orphans_are_busy(void) {
    const Device *device = device_if_open();
    while (orphans.length && device->event_query(orphans.head->data) != cudaErrorNotReady)
        device->event_destroy(g_queue_pop_head(&orphans));
    return orphans.length > 0;
}

static bool any_is_captured(void) {
    for (const GList *link = streams.head; link; link = link->next)
        if (is_captured(link->data))
            return true;
    return is_captured(cudaStreamPerThread);
}

void stream_table_note_stream(cudaStream_t stream) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_queue_push_head(&streams, stream);
}

void stream_table_forget_stream(cudaStream_t stream) {
    const Device *device = device_if_open();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    bool may_ask = !any_is_captured();
    if (!g_queue_remove(&streams, stream) || !may_ask)
        return;
    orphans_are_busy();
    cudaEvent_t end;
    if (device->event_create(cudaEventDisableTiming, &end) != cudaSuccess)
        return;
    if (device->event_record(end, stream) == cudaSuccess)
        g_queue_push_tail(&orphans, end);
    else
        device->event_destroy(end);
}

unsigned stream_table_stream_count(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return streams.length;
}

GPtrArray *stream_table_list_streams(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    GPtrArray *list = g_ptr_array_new();
    for (const GList *link = streams.head; link; link = link->next)
        g_ptr_array_add(list, link->data);
    return list;
}

bool stream_table_is_capturing(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return any_is_captured();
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
        if (ordinal == current || !(devices_used >> ordinal & 1))
            continue;
        if (!(status = device->select(ordinal)))
            status = query_default_streams();
        device->select(current);
    }
    return status;
}

static cudaError_t query_all(cudaStream_t unused G_GNUC_UNUSED) {
    cudaError_t status = query_devices();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (const GList *link = streams.head; !status && link; link = link->next)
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
            is_stalled = is_stalled || waited_us >= STALL_US;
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
        has_waiter = has_hosts_waiter = is_stalled = false;
    return status;
}

cudaError_t stream_table_finish_stream(cudaStream_t stream) {
    gint64 began = g_get_monotonic_time();
    cudaError_t status;
    while ((status = device_if_open()->stream_query(stream)) == cudaErrorNotReady)
        stream_table_rest(g_get_monotonic_time() - began);
    return status;
}
