#include "runtime/worker/measure/stopwatch.h"

#include <stdatomic.h>

#include "runtime/api/call.h"
#include "runtime/device/stream_table.h"

enum {
    HOLD_US = 20000, // Long enough to fill a device's queue.
    STRAGGLER_US = 100,
    CALIBRATION_LAPS = 8,
};

static const double idle_margin_us = 1, resolution_us = 0.032;

static atomic_bool is_released, gave_way;

// It gives way in the end, since the code may be waiting for the device.
static void hold(void *unused G_GNUC_UNUSED) {
    gint64 deadline = g_get_monotonic_time() + HOLD_US;
    while (!is_released && g_get_monotonic_time() < deadline)
        g_thread_yield();
    gave_way = !is_released;
}

// The other streams keep in step with the default one by themselves.
static GPtrArray *list_free_streams(void) {
    GPtrArray *streams = stream_table_list_streams();
    for (guint i = streams->len; i-- > 0;) {
        unsigned flags = 0;
        if (cudaStreamGetFlags(streams->pdata[i], &flags) || !(flags & cudaStreamNonBlocking))
            g_ptr_array_remove_index_fast(streams, i);
    }
    return streams;
}

// Another device's stream refuses the event. Work that is left there spoils the lap.
static void join_streams(const Stopwatch *watch) {
    const Device *device = device_if_open();
    g_autoptr(GPtrArray) streams = list_free_streams();
    for (guint i = 0; i < streams->len; i++)
        if (device->event_record(watch->joint, streams->pdata[i]) == cudaSuccess)
            device->stream_wait_event(NULL, watch->joint, 0);
}

static cudaError_t start_held(const Stopwatch *watch) {
    const Device *device = device_if_open();
    is_released = gave_way = false;
    cudaError_t status = device->stream_call_host(NULL, hold, NULL);
    return status ? status : device->event_record(watch->start, NULL);
}

static cudaError_t stop_and_read(const Stopwatch *watch, double *time_us) {
    const Device *device = device_if_open();
    float elapsed_ms = 0;
    cudaError_t status = device->event_record(watch->stop, NULL);
    is_released = true;
    if (!status)
        status = device->stream_synchronize(NULL);
    if (!status)
        status = device->event_elapsed(watch->start, watch->stop, &elapsed_ms);
    *time_us = elapsed_ms * 1e3;
    return status;
}

cudaError_t stopwatch_start(const Stopwatch *watch) {
    const Device *device = device_if_open();
    if (!watch->holds) {
        cudaError_t status = device->stream_synchronize(NULL);
        return status ? status : device->event_record(watch->start, NULL);
    }
    g_autoptr(GPtrArray) streams = list_free_streams();
    cudaError_t status = start_held(watch);
    for (guint i = 0; !status && i < streams->len; i++)
        status = device->stream_wait_event(streams->pdata[i], watch->start, 0);
    return status;
}

cudaError_t stopwatch_stop(const Stopwatch *watch, Lap *lap) {
    device_if_open()->select(watch->device);
    *lap = (Lap){0};
    if (watch->holds)
        join_streams(watch);
    cudaError_t waited = watch->holds ? cudaSuccess : call_wait_for_devices();
    cudaError_t status = stop_and_read(watch, &lap->time_us);
    if (watch->holds && !status) {
        lap->is_spoiled = gave_way || stream_table_wait_for_all(STRAGGLER_US) == cudaErrorNotReady;
        lap->was_idle = lap->time_us < watch->idle_us + idle_margin_us;
        lap->time_us -= watch->own_us;
    }
    lap->time_us = MAX(lap->time_us, resolution_us);
    return waited ? waited : status;
}

static cudaError_t calibrate(Stopwatch *watch) {
    double own_us = G_MAXDOUBLE, idle_us = G_MAXDOUBLE;
    cudaError_t status = cudaSuccess;
    for (int i = 0; !status && i < CALIBRATION_LAPS; i++) {
        double bare_us = 0;
        Lap lap = {0};
        cudaError_t started = start_held(watch);
        status = stop_and_read(watch, &bare_us);
        if (!started && !status) {
            started = stopwatch_start(watch);
            status = stopwatch_stop(watch, &lap);
        }
        status = started ? started : status;
        own_us = MIN(own_us, bare_us);
        idle_us = MIN(idle_us, lap.time_us);
    }
    watch->own_us = own_us;
    watch->idle_us = idle_us;
    return status;
}

cudaError_t stopwatch_open(Stopwatch *watch) {
    const Device *device = device_if_open();
    *watch = (Stopwatch){.device = device->current(), .holds = true};
    cudaError_t status = device->event_create(cudaEventDefault, &watch->start);
    if (!status)
        status = device->event_create(cudaEventDefault, &watch->stop);
    if (!status)
        status = device->event_create(cudaEventDisableTiming, &watch->joint);
    return status ? status : calibrate(watch);
}

void stopwatch_close(Stopwatch *watch) {
    const cudaEvent_t events[] = {watch->start, watch->stop, watch->joint};
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        if (events[i])
            device_if_open()->event_destroy(events[i]);
    *watch = (Stopwatch){0};
}
