// The GPU's streams and events. The runtime's handles and flags are the driver's own.
#include "runtime/device/gpu/operations.h"

static cudaError_t stream_create(unsigned flags, int priority, cudaStream_t *stream) {
    return IN_CONTEXT(cuStreamCreateWithPriority(stream, flags, priority));
}

static cudaError_t stream_destroy(cudaStream_t stream) {
    return IN_CONTEXT(cuStreamDestroy(stream));
}

static cudaError_t stream_query(cudaStream_t stream) {
    return IN_CONTEXT(cuStreamQuery(stream));
}

static cudaError_t stream_synchronize(cudaStream_t stream) {
    return IN_CONTEXT(cuStreamSynchronize(stream));
}

static cudaError_t stream_wait_event(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return IN_CONTEXT(cuStreamWaitEvent(stream, event, flags));
}

static cudaError_t stream_call_host(cudaStream_t stream, cudaHostFn_t function, void *data) {
    return IN_CONTEXT(cuLaunchHostFunc(stream, function, data));
}

static cudaError_t stream_call_back(cudaStream_t stream, DeviceCallback *function, void *data) {
    return IN_CONTEXT(cuStreamAddCallback(stream, (CUstreamCallback)function, data, 0));
}

static cudaError_t stream_write_word(cudaStream_t stream, uint64_t address, uint32_t value) {
    return IN_CONTEXT(cuStreamWriteValue32(stream, address, value, CU_STREAM_WRITE_VALUE_DEFAULT));
}

static cudaError_t stream_capture_status(cudaStream_t stream,
                                         enum cudaStreamCaptureStatus *status) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    cudaError_t result = IN_CONTEXT(cuStreamIsCapturing(stream, &capture));
    *status = (enum cudaStreamCaptureStatus)capture;
    return result;
}

static cudaError_t event_create(unsigned flags, cudaEvent_t *event) {
    return IN_CONTEXT(cuEventCreate(event, flags));
}

static cudaError_t event_destroy(cudaEvent_t event) {
    return IN_CONTEXT(cuEventDestroy(event));
}

static cudaError_t event_record(cudaEvent_t event, cudaStream_t stream) {
    return IN_CONTEXT(cuEventRecord(event, stream));
}

static cudaError_t event_query(cudaEvent_t event) {
    return IN_CONTEXT(cuEventQuery(event));
}

static cudaError_t event_synchronize(cudaEvent_t event) {
    return IN_CONTEXT(cuEventSynchronize(event));
}

static cudaError_t event_elapsed(cudaEvent_t start, cudaEvent_t end, float *elapsed_ms) {
    return IN_CONTEXT(cuEventElapsedTime(elapsed_ms, start, end));
}

void gpu_add_stream_operations(Device *device) {
    device->stream_create = stream_create;
    device->stream_destroy = stream_destroy;
    device->stream_query = stream_query;
    device->stream_synchronize = stream_synchronize;
    device->stream_wait_event = stream_wait_event;
    device->stream_call_host = stream_call_host;
    device->stream_call_back = stream_call_back;
    device->stream_write_word = stream_write_word;
    device->stream_capture_status = stream_capture_status;
    device->event_create = event_create;
    device->event_destroy = event_destroy;
    device->event_record = event_record;
    device->event_query = event_query;
    device->event_synchronize = event_synchronize;
    device->event_elapsed = event_elapsed;
}
