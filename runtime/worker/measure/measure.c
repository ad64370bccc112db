#include "runtime/worker/measure/measure.h"

#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/api/api.h"
#include "runtime/api/call.h"
#include "runtime/api/status.h"
#include "runtime/arrays/preview/show.h"
#include "runtime/base/running.h"
#include "runtime/device/device.h"
#include "runtime/device/stream_table.h"
#include "runtime/memory/memory.h"
#include "runtime/worker/measure/checkpoint.h"

// The stopwatch. The device's time between two points of the default stream, with the work of the
// other streams in between. One may exist at a time.

typedef struct {
    cudaEvent_t start, stop, joint;
    int device;
    bool holds;     // The device waits until all the work is queued. The owner may clear this.
    double own_us;  // What the two events take with nothing between them.
    double idle_us; // The same, with the other streams tied in.
} Stopwatch;

typedef struct {
    double time_us;
    bool was_idle;   // As far as the device's clock can tell.
    bool is_spoiled; // The code waited for the held device, or some of its work was not held.
} Lap;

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

// Every start is followed by a stop, even if it failed. That waits for the work.
static cudaError_t stopwatch_start(const Stopwatch *watch) {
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

static cudaError_t stopwatch_stop(const Stopwatch *watch, Lap *lap) {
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

static cudaError_t stopwatch_open(Stopwatch *watch) {
    const Device *device = device_if_open();
    *watch = (Stopwatch){.device = device->current(), .holds = true};
    cudaError_t status = device->event_create(cudaEventDefault, &watch->start);
    if (!status)
        status = device->event_create(cudaEventDefault, &watch->stop);
    if (!status)
        status = device->event_create(cudaEventDisableTiming, &watch->joint);
    return status ? status : calibrate(watch);
}

// Also after a failure to open, or if it is all zeros.
static void stopwatch_close(Stopwatch *watch) {
    const cudaEvent_t events[] = {watch->start, watch->stop, watch->joint};
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        if (events[i])
            device_if_open()->event_destroy(events[i]);
    *watch = (Stopwatch){0};
}

// Silence. Discards what the worker prints, on stdout and stderr.

typedef struct {
    int kept[2]; // The descriptors that were there; -1 for one that is not silenced.
} Silence;

static const int outputs[] = {STDOUT_FILENO, STDERR_FILENO};

static void flush(void) {
    fflush(stdout);
    fflush(stderr);
}

static Silence silence_begin(void) {
    Silence silence = {{-1, -1}};
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0)
        return silence;
    flush();
    for (int i = 0; i < 2; i++)
        if ((silence.kept[i] = fcntl(outputs[i], F_DUPFD_CLOEXEC, 0)) >= 0)
            dup2(nowhere, outputs[i]);
    close(nowhere);
    return silence;
}

static void silence_end(Silence silence) {
    flush();
    for (int i = 0; i < 2; i++) {
        if (silence.kept[i] < 0)
            continue;
        dup2(silence.kept[i], outputs[i]);
        close(silence.kept[i]);
    }
}

// The bench

enum {
    DEFAULT_TIME_US = 1000000,
    WARM_UP_PARTS = 20, // Of the time allowed, one part is for warming up.
    LEAST_PARTS = 10,   // And samples that agree must still span one of these.
    QUIET_RUNS = 10,    // Fewer say too little of the noise.
    FEW_RUNS = 3,       // These are worth as many times the time allowed.
    MOST_RUNS = 10000,
    MISSES_BEFORE_RELEASE = 2,
    // Reading, unlike filling, leaves no dirty lines for the timed code to write back. A cache does
    // not always evict its oldest line, so this reads several times its size.
    FLUSH_FACTOR = 4,
    FLUSH_HEAD_BYTES = 256,
};

static const double quiet_noise = 0.005;

struct Bench {
    const MeasureRequest *request;
    int64_t time_us;
    uint64_t error_mark;
    DeviceKernel *scan;          // NULL where it would be interpreted.
    uint64_t flush, flush_bytes; // The scan's word, then two runs of zeros of this size.
    Checkpoint *checkpoint;
    Stopwatch watch;
    GArray *samples_us;
    double sum, sum_of_squares;
};

// Waits for the devices. A kernel's fault explains a failing `status` better than that does.
static bool settle(const Bench *bench, cudaError_t status, Error *err) {
    if (!api_settle(bench->error_mark, err))
        return false;
    if (!running_may_continue(err))
        return false;
    return !status || error_set(err, status_kind(status), "timing failed: %s (%s)",
                                status_text(status), status_name(status));
}

// Setting up

static bool prepare_flush(Bench *bench, Error *err) {
    const Device *device = device_if_open();
    int cache_bytes = 0;
    cudaError_t status = device->attribute(device->current(), cudaDevAttrL2CacheSize, &cache_bytes);
    if (status || cache_bytes == 0)
        return settle(bench, status, err);
    bench->flush_bytes = (uint64_t)cache_bytes * FLUSH_FACTOR / 2;
    uint64_t bytes = FLUSH_HEAD_BYTES + 2 * bench->flush_bytes;
    if (!(bench->flush = memory_allocate_own(bytes)))
        return error_set(
            err, ERROR_OUT_OF_MEMORY,
            "there is no room for the %d MiB that flushing L2 takes; --warm needs none",
            (int)(bytes >> 20));
    return settle(bench, device->fill((void *)bench->flush, 0, bytes, NULL), err);
}

static bool prepare(Bench *bench, Error *err) {
    if (!settle(bench, cudaSuccess, err))
        return false;
    if (!device_if_open()->interprets_ptx) {
        if (!(bench->scan = scan_load(err)))
            return false;
        if (!bench->request->is_warm && !prepare_flush(bench, err))
            return false;
    }
    return settle(bench, stopwatch_open(&bench->watch), err) &&
           (bench->checkpoint = checkpoint_take(bench->scan, bench->request->frame, err));
}

// Running

static void run_code(const Bench *bench, Error *err) {
    if (!running_try(bench->request->run, bench->request->context, err) && !err->kind)
        error_set(err, ERROR_EXIT_STATUS, "the code that was being timed ended the cell early");
    device_if_open()->select(bench->watch.device);
}

static bool run_first(Bench *bench, Error *err) {
    const MeasureRequest *request = bench->request;
    if (!request->tables_first_run && !show_launches(err))
        return false;
    run_code(bench, err);
    bool ok = settle(bench, cudaSuccess, err);
    if (!request->tables_first_run)
        api_discard_launches();
    return ok && settle(bench, checkpoint_find_changes(bench->checkpoint), err) &&
           (!request->inspect || request->inspect(request->context, bench, err));
}

bool measure_has_changed(const Bench *bench, const Allocation *allocation) {
    return checkpoint_has_changed(bench->checkpoint, allocation);
}

static bool reset(const MeasureRequest *request, Error *err) {
    return !request->reset || running_try(request->reset, request->context, err);
}

bool measure_start_again(Bench *bench, Error *err) {
    return reset(bench->request, err) && settle(bench, checkpoint_restore(bench->checkpoint), err);
}

bool measure_run_again(Bench *bench, Error *err) {
    Silence silence = silence_begin();
    run_code(bench, err);
    bool ok = settle(bench, cudaSuccess, err);
    silence_end(silence);
    api_discard_launches();
    return ok;
}

static cudaError_t flush_cache(const Bench *bench) {
    uint64_t zeros = bench->flush + FLUSH_HEAD_BYTES, bytes = bench->flush_bytes;
    return bench->flush ? scan_queue(bench->scan, zeros, zeros + bytes, bytes, bench->flush)
                        : cudaSuccess;
}

// Holding a device that is given no work would hide all that the code does.
static bool run_lap(const Bench *bench, Lap *lap, Error *err) {
    if (!reset(bench->request, err))
        return false;
    uint64_t launches = this_cell.repeated_launches;
    cudaError_t status = checkpoint_reset(bench->checkpoint);
    if (status || (status = flush_cache(bench)))
        return settle(bench, status, err);
    if (!(status = stopwatch_start(&bench->watch)))
        run_code(bench, err);
    cudaError_t stopped = stopwatch_stop(&bench->watch, lap);
    if (bench->watch.holds && launches == this_cell.repeated_launches)
        lap->is_spoiled |= lap->was_idle || device_if_open()->interprets_ptx;
    return settle(bench, status ? status : stopped, err);
}

// Sampling

static void add_sample(Bench *bench, double time_us) {
    g_array_append_val(bench->samples_us, time_us);
    bench->sum += time_us;
    bench->sum_of_squares += time_us * time_us;
}

static void drop_samples(Bench *bench) {
    g_array_set_size(bench->samples_us, 0);
    bench->sum = bench->sum_of_squares = 0;
}

static double noise_of(const Bench *bench) {
    double count = bench->samples_us->len, mean = bench->sum / count;
    double scatter = MAX(bench->sum_of_squares - bench->sum * mean, 0);
    return count > 1 ? sqrt(scatter / (count - 1)) / mean : 0;
}

static bool has_enough(const Bench *bench, int64_t spent_us) {
    guint runs = bench->samples_us->len;
    if (runs < FEW_RUNS)
        return runs > 0 && spent_us >= FEW_RUNS * bench->time_us;
    return runs >= MOST_RUNS || spent_us >= bench->time_us ||
           (runs >= QUIET_RUNS && spent_us >= bench->time_us / LEAST_PARTS &&
            noise_of(bench) < quiet_noise);
}

// For code that outlasts the time allowed, the first run was warm-up enough.
static bool take_samples(Bench *bench, Error *err) {
    gint64 began = g_get_monotonic_time();
    for (unsigned laps = 0, misses = 0; !has_enough(bench, g_get_monotonic_time() - began);
         laps++) {
        gint64 lap_began = g_get_monotonic_time();
        Lap lap = {0};
        if (!run_lap(bench, &lap, err))
            return false;
        bool is_long = g_get_monotonic_time() - lap_began > bench->time_us;
        bool is_warming = lap_began - began < bench->time_us / WARM_UP_PARTS;
        // Code that keeps state on the host may write something else the second time.
        if (laps == 0 && !settle(bench, checkpoint_find_changes(bench->checkpoint), err))
            return false;
        if (atomic_exchange(&this_cell.has_awaited_code, false)) {
            drop_samples(bench);
            began = g_get_monotonic_time();
            continue;
        }
        misses = lap.is_spoiled ? misses + 1 : 0;
        if (lap.is_spoiled && (is_long || misses == MISSES_BEFORE_RELEASE)) {
            bench->watch.holds = false;
            drop_samples(bench);
            began = g_get_monotonic_time();
        } else if (!lap.is_spoiled && (is_long || !is_warming)) {
            add_sample(bench, lap.time_us);
        }
    }
    return true;
}

static bool repeat(Bench *bench, Error *err) {
    Silence silence = silence_begin();
    bool was_tracing = api_stop_tracing();
    this_cell.repeated_math_kinds = 0;
    this_cell.repeats_are_interpreted = bench->request->is_brief && *bench->request->is_brief;
    this_cell.is_repeating = true;
    bool ok = take_samples(bench, err);
    this_cell.is_repeating = false;
    if (was_tracing && ok)
        api_trace_libraries();
    silence_end(silence);
    return ok;
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static Measurement summarise(const Bench *bench) {
    g_array_sort(bench->samples_us, by_value);
    const double *sorted = &g_array_index(bench->samples_us, double, 0);
    guint runs = bench->samples_us->len;
    return (Measurement){.median_us = (sorted[(runs - 1) / 2] + sorted[runs / 2]) / 2,
                         .min_us = sorted[0],
                         .noise = noise_of(bench),
                         .runs = runs,
                         .on_cpu = device_if_open()->interprets_ptx,
                         .includes_host = !bench->watch.holds,
                         .math_kinds = this_cell.repeated_math_kinds};
}

// Where the device is lost, so is this worker, and the next one does it.
static void put_back(const Bench *bench, Error *err) {
    cudaError_t status = checkpoint_restore(bench->checkpoint);
    if (status && api_device_is_lost()) {
        if (!err->kind)
            settle(bench, status, err);
        return;
    }
    if (bench->request->stayed)
        checkpoint_list_stayed(bench->checkpoint, bench->request->stayed);
    checkpoint_free(bench->checkpoint);
    if (status && err->kind)
        error_add_line(err, "  What the timed code wrote could not be undone.");
    else if (status)
        error_set(err, status_kind(status), "what the timed code wrote could not be undone: %s",
                  status_text(status));
}

bool measure_code(const MeasureRequest *request, Measurement *result, Error *err) {
    static bool is_measuring;
    if (is_measuring)
        return error_set(err, ERROR_USAGE, "code that is being timed cannot time other code");
    if (!api_enter_device(err))
        return false;
    if (stream_table_is_capturing())
        return error_set(err, ERROR_USAGE, "nothing can be timed while a stream is being captured");
    g_autoptr(GArray) samples_us = g_array_new(false, false, sizeof(double));
    Bench bench = {.request = request,
                   .time_us = request->time_us ? request->time_us : DEFAULT_TIME_US,
                   .error_mark = api_error_mark(),
                   .samples_us = samples_us};
    is_measuring = true;
    if (prepare(&bench, err) && run_first(&bench, err) && repeat(&bench, err))
        *result = summarise(&bench);
    if (bench.checkpoint)
        put_back(&bench, err);
    memory_free_quietly(bench.flush);
    stopwatch_close(&bench.watch);
    is_measuring = false;
    return !err->kind;
}
