// The runtime API's streams, events and host functions.
#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/stream_attributes.h"
#include "runtime/check/check_clock.h"
#include "runtime/device/stream_table.h"
#include "runtime/launch/timeline.h"

static cudaError_t create_stream(unsigned flags, int priority, cudaStream_t *stream) {
    cudaError_t status = call_device()->stream_create(flags, priority, stream);
    if (status)
        return status;
    stream_table_add(*stream, true);
    if (flags & cudaStreamNonBlocking)
        stream_table_note_non_blocking(*stream);
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream) {
    return SERVE_INTO(pStream, create_stream(cudaStreamDefault, 0, pStream));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned int flags) {
    return SERVE_INTO(pStream, create_stream(flags, 0, pStream));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned int flags, int priority) {
    return SERVE_INTO(pStream, create_stream(flags, priority, pStream));
}

static cudaError_t destroy_stream(cudaStream_t stream) {
    timeline_end_stream(stream);
    stream_attributes_forget(stream);
    stream_table_remove_stream(stream);
    return call_device()->stream_destroy(stream);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return SERVE(destroy_stream(stream));
}

// libcudart's `function`, or else `fact`, which may read `facts`, into `*out`.
#define SERVE_FACT(function, stream, out, fact)                                                    \
    StreamFacts facts = {0};                                                                       \
    cudaError_t status =                                                                           \
        SERVE_INTO(out, USING(stream, HAND_ON(call_device()->stream_describe(stream, &facts),      \
                                              function, stream, out)));                            \
    if (facts.id)                                                                                  \
    *(out) = (fact)

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned int *flags) {
    SERVE_FACT(cudaStreamGetFlags, hStream, flags, facts.flags);
    return status;
}

// A device without libcudart has one priority.
cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int *priority) {
    SERVE_FACT(cudaStreamGetPriority, hStream, priority, 0);
    return status;
}

cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long *streamId) {
    SERVE_FACT(cudaStreamGetId, hStream, streamId, facts.id);
    return status;
}

#if CUDART_VERSION >= 12080
cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int *device) {
    SERVE_FACT(cudaStreamGetDevice, hStream, device, facts.ordinal);
    return status;
}
#endif

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return SERVE(USING(stream, UNSAFE(call_device()->stream_query(stream))));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return SERVE(USING(stream, UNSAFE(call_device()->stream_synchronize(stream))));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags) {
    return SERVE(
        USING(stream, USING(event, call_device()->stream_wait_event(stream, event, flags))));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                  enum cudaStreamCaptureStatus *pCaptureStatus) {
    return SERVE_INTO(pCaptureStatus,
                      USING(stream, call_device()->stream_capture_status(stream, pCaptureStatus)));
}

// The function may wait for the thread that queues it.
static cudaError_t call_host(cudaStream_t stream, cudaHostFn_t function, void *data) {
    stream_table_note_waiter(true);
    return USING(stream, call_device()->stream_call_host(stream, function, data));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData) {
    return SERVE(fn ? call_host(stream, fn, userData) : cudaErrorInvalidValue);
}

// It may wait as a host function may. The driver refuses it during a capture.
static cudaError_t add_callback(cudaStream_t stream, cudaStreamCallback_t function, void *data) {
    stream_table_note_waiter(true);
    return USING(stream, call_device()->stream_call_back(stream, function, data));
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void *userData, unsigned int flags) {
    return SERVE(callback && !flags ? add_callback(stream, callback, userData)
                                    : cudaErrorInvalidValue);
}

static cudaError_t create_event(unsigned flags, cudaEvent_t *event) {
    cudaError_t status = call_device()->event_create(flags, event);
    if (!status)
        stream_table_add(*event, false);
    return status;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return SERVE_INTO(event, create_event(cudaEventDefault, event));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags) {
    return SERVE_INTO(event, create_event(flags, event));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    check_clock_forget_event(event);
    stream_table_remove_event(event);
    return SERVE(call_device()->event_destroy(event));
}

static cudaError_t record(cudaEvent_t event, cudaStream_t stream) {
    cudaError_t status = USING(event, USING(stream, call_device()->event_record(event, stream)));
    if (!status)
        check_clock_note_event(event);
    return call_only_queued(status);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return SERVE(record(event, stream));
}

// Its one flag is for stream capture.
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned int flags) {
    return SERVE(
        flags ? HAND_ON(cudaErrorInvalidValue, cudaEventRecordWithFlags, event, stream, flags)
              : record(event, stream));
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return SERVE(USING(event, call_device()->event_query(event)));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return SERVE(USING(event, call_device()->event_synchronize(event)));
}

static cudaError_t read_elapsed(float *elapsed_ms, cudaEvent_t start, cudaEvent_t end) {
    cudaError_t status = call_device()->event_elapsed(start, end, elapsed_ms);
    if (!status)
        *elapsed_ms = check_clock_discount_ms(start, end, *elapsed_ms);
    return status;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    return SERVE_INTO(ms, USING(start, USING(end, read_elapsed(ms, start, end))));
}

#if CUDART_VERSION < 13000
ALSO_NAMED(cudaEventElapsedTime, cudaEventElapsedTime_v2);
#endif
