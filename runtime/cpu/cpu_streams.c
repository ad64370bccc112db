// The CPU device's streams, events and host functions.
#include <time.h>

#include "runtime/cpu/cpu_fault.h"
#include "runtime/cpu/cpu_operations.h"
#include "runtime/cpu/cpu_queue.h"

// One recording of an event. It is counted, as the event may be recorded again or destroyed first.
typedef struct {
    struct timespec time;
} Stamp;

typedef struct {
    int ordinal;
    unsigned flags;
    Mark mark;
    Stamp *stamp; // NULL until it is recorded.
} Event;

typedef struct {
    Work work;
    Stamp *stamp;
} Recording;

typedef struct {
    Work work;
    cudaHostFn_t function;
    void *data;
} HostCall;

static struct {
    GMutex lock;
    GHashTable *events;
} live;

// There is one priority, to which CUDA clamps all others.
static cudaError_t stream_create(unsigned flags, int priority G_GNUC_UNUSED, cudaStream_t *stream) {
    return flags & ~(unsigned)cudaStreamNonBlocking ? cudaErrorInvalidValue
                                                    : cpu_queue_open(flags, stream);
}

static void call_host(Work *work) {
    const HostCall *call = (HostCall *)work;
    call->function(call->data);
}

static cudaError_t stream_call_host(cudaStream_t stream, cudaHostFn_t function, void *data) {
    HostCall call = {{.run = call_host}, function, data};
    return cpu_queue_submit(stream, g_memdup2(&call, sizeof call), NULL);
}

typedef struct {
    Work work;
    DeviceCallback *function;
    cudaStream_t stream;
    void *data;
} Callback;

static void call_back(Work *work) {
    const Callback *callback = (Callback *)work;
    DeviceFault fault;
    cpu_fault_get(&fault);
    error_clear(&fault.error);
    callback->function(callback->stream, fault.status, callback->data);
}

static cudaError_t stream_call_back(cudaStream_t stream, DeviceCallback *function, void *data) {
    Callback callback = {{.run = call_back, .survives_fault = true}, function, stream, data};
    return cpu_queue_submit(stream, g_memdup2(&callback, sizeof callback), NULL);
}

typedef struct {
    Work work;
    volatile uint32_t *word;
    uint32_t value;
} WordWrite;

static void write_word(Work *work) {
    const WordWrite *write = (WordWrite *)work;
    *write->word = write->value;
}

static cudaError_t stream_write_word(cudaStream_t stream, uint64_t address, uint32_t value) {
    WordWrite write = {{.run = write_word}, (uint32_t *)address, value};
    return cpu_queue_submit(stream, g_memdup2(&write, sizeof write), NULL);
}

static void event_clear(Event *event) {
    g_clear_pointer(&event->stamp, g_atomic_rc_box_release);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Event, event_clear)

static Event *find_event(cudaEvent_t handle) {
    return live.events ? g_hash_table_lookup(live.events, handle) : NULL;
}

// Takes a copy of the event as it is now, to use without the lock.
static cudaError_t read_event(cudaEvent_t handle, Event *copy) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live.lock);
    const Event *event = find_event(handle);
    if (!event)
        return cudaErrorInvalidResourceHandle;
    *copy = *event;
    if (copy->stamp)
        g_atomic_rc_box_acquire(copy->stamp);
    return cudaSuccess;
}

cudaError_t cpu_describe_event(cudaEvent_t handle, bool *is_recorded) {
    g_auto(Event) event = {0};
    cudaError_t status = read_event(handle, &event);
    *is_recorded = event.stamp != NULL;
    return status;
}

static cudaError_t event_create(unsigned flags, cudaEvent_t *handle) {
    if (flags & ~(unsigned)(cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess))
        return cudaErrorInvalidValue;
    if (flags & cudaEventInterprocess && !(flags & cudaEventDisableTiming))
        return cudaErrorInvalidValue;
    Event *event = g_new(Event, 1);
    *event = (Event){.ordinal = cpu_current_device(), .flags = flags};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live.lock);
    if (!live.events)
        live.events = g_hash_table_new_full(NULL, NULL, g_free, NULL);
    g_hash_table_add(live.events, event);
    *handle = (cudaEvent_t)event;
    return cudaSuccess;
}

static cudaError_t event_destroy(cudaEvent_t handle) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live.lock);
    Event *event = find_event(handle);
    if (!event)
        return cudaErrorInvalidResourceHandle;
    event_clear(event);
    g_hash_table_remove(live.events, event);
    return cudaSuccess;
}

static void take_time(Work *work) {
    Stamp *stamp = ((Recording *)work)->stamp;
    clock_gettime(CLOCK_MONOTONIC, &stamp->time);
    g_atomic_rc_box_release(stamp);
}

static cudaError_t record(Event *event, cudaStream_t stream) {
    event_clear(event);
    event->stamp = g_atomic_rc_box_new0(Stamp);
    Recording recording = {{.run = take_time, .survives_fault = true},
                           g_atomic_rc_box_acquire(event->stamp)};
    cudaError_t status =
        cpu_queue_submit(stream, g_memdup2(&recording, sizeof recording), &event->mark);
    if (status)
        g_atomic_rc_box_release(recording.stamp);
    return status;
}

cudaError_t cpu_record_event(cudaEvent_t handle, cudaStream_t stream) {
    g_auto(Event) copy = {0};
    StreamFacts facts;
    cudaError_t status = read_event(handle, &copy);
    if (status || (status = cpu_queue_describe(stream, &facts)))
        return status;
    status = facts.ordinal == copy.ordinal ? record(&copy, stream) : cudaErrorInvalidResourceHandle;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live.lock);
    Event *event = status ? NULL : find_event(handle);
    if (event) {
        event_clear(event);
        event->mark = copy.mark;
        event->stamp = g_steal_pointer(&copy.stamp);
    }
    return status;
}

static cudaError_t stream_wait_event(cudaStream_t stream, cudaEvent_t handle, unsigned flags) {
    g_auto(Event) event = {0};
    cudaError_t status = flags ? cudaErrorInvalidValue : read_event(handle, &event);
    Work wait = {.after = event.mark};
    return status ? status : cpu_queue_submit(stream, g_memdup2(&wait, sizeof wait), NULL);
}

static cudaError_t event_query(cudaEvent_t handle) {
    g_auto(Event) event = {0};
    cudaError_t status = read_event(handle, &event);
    return status ? status : cpu_queue_query_mark(event.mark);
}

static cudaError_t event_synchronize(cudaEvent_t handle) {
    g_auto(Event) event = {0};
    cudaError_t status = read_event(handle, &event);
    return status ? status : cpu_queue_wait_for_mark(event.mark);
}

static cudaError_t event_elapsed(cudaEvent_t start, cudaEvent_t end, float *elapsed_ms) {
    g_auto(Event) first = {0};
    g_auto(Event) last = {0};
    if (read_event(start, &first) || read_event(end, &last) || !first.stamp || !last.stamp ||
        first.ordinal != last.ordinal || (first.flags | last.flags) & cudaEventDisableTiming)
        return cudaErrorInvalidResourceHandle;
    cudaError_t status = cpu_queue_query_mark(first.mark);
    if (status || (status = cpu_queue_query_mark(last.mark)))
        return status;
    struct timespec from = first.stamp->time, to = last.stamp->time;
    *elapsed_ms = (float)((double)(to.tv_sec - from.tv_sec) * 1e3 +
                          (double)(to.tv_nsec - from.tv_nsec) / 1e6);
    return cudaSuccess;
}

void cpu_add_stream_operations(Device *device) {
    device->stream_create = stream_create;
    device->stream_destroy = cpu_queue_close;
    device->stream_describe = cpu_queue_describe;
    device->stream_query = cpu_queue_query_stream;
    device->stream_synchronize = cpu_queue_wait_for_stream;
    device->stream_wait_event = stream_wait_event;
    device->stream_call_host = stream_call_host;
    device->stream_call_back = stream_call_back;
    device->stream_write_word = stream_write_word;
    device->event_create = event_create;
    device->event_destroy = event_destroy;
    device->event_record = cpu_record_event;
    device->event_query = event_query;
    device->event_synchronize = event_synchronize;
    device->event_elapsed = event_elapsed;
}
