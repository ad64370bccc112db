// The CPU device's operations as a capture sees them. Each takes the place of a plain one in the
// table, which it calls unless the work goes into a graph or is refused.
#include "runtime/cpu/cpu_operations.h"
#include "runtime/cpu/graphs/calls.h"
#include "runtime/cpu/graphs/capture.h"
#include "runtime/cpu/graphs/executable.h"

static Device plain;

// Work that can be captured

static NodeParameters describe_kernel(const struct cudaKernelNodeParams *given) {
    dim3 grid = given->gridDim, block = given->blockDim;
    return (NodeParameters){cudaGraphNodeTypeKernel,
                            .kernel = {.func = given->func,
                                       .gridDim = {grid.x, grid.y, grid.z},
                                       .blockDim = {block.x, block.y, block.z},
                                       .sharedMemBytes = given->sharedMemBytes,
                                       .kernelParams = given->kernelParams,
                                       .extra = given->extra}};
}

static cudaError_t capture_launch(const DeviceLaunch *request) {
    g_autoptr(GArray) attributes = g_array_new(false, false, sizeof(cudaLaunchAttribute));
    g_array_append_vals(attributes, request->attributes, request->attribute_count);
    cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative, .val.cooperative = 1};
    if (request->cooperative)
        g_array_append_val(attributes, cooperative);
    NodeParameters node = describe_kernel(
        &(struct cudaKernelNodeParams){request->kernel, request->grid, request->block,
                                       (unsigned)request->shared_bytes, request->arguments, NULL});
    return capture_add(request->stream, &node, attributes);
}

static cudaError_t launch(const DeviceLaunch *request) {
    if (!request->graph)
        return capture_concerns(request->stream) ? capture_launch(request) : plain.launch(request);
    cudaError_t status = capture_permit_stream(request->stream);
    return status ? status : executable_launch(request->graph, request->stream);
}

static cudaError_t copy_2d(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                           size_t width, size_t height, cudaStream_t stream) {
    if (!width || !height || !capture_concerns(stream))
        return plain.copy_2d(to, to_pitch, from, from_pitch, width, height, stream);
    NodeParameters node =
        action_describe_copy(to, to_pitch, from, from_pitch, width, height, cudaMemcpyDefault);
    return capture_add(stream, &node, NULL);
}

static cudaError_t copy(void *to, const void *from, size_t bytes, cudaStream_t stream) {
    return copy_2d(to, bytes, from, bytes, bytes, 1, stream);
}

static cudaError_t fill_2d(void *to, size_t pitch, int byte, size_t width, size_t height,
                           cudaStream_t stream) {
    if (!width || !height || !capture_concerns(stream))
        return plain.fill_2d(to, pitch, byte, width, height, stream);
    NodeParameters node = {cudaGraphNodeTypeMemset,
                           .memset = {to, pitch, (unsigned)byte, 1, width, height}};
    return capture_add(stream, &node, NULL);
}

static cudaError_t fill(void *to, int byte, size_t bytes, cudaStream_t stream) {
    return fill_2d(to, bytes, byte, bytes, 1, stream);
}

static cudaError_t stream_call_host(cudaStream_t stream, cudaHostFn_t function, void *data) {
    if (!capture_concerns(stream))
        return plain.stream_call_host(stream, function, data);
    return capture_add(stream, &(NodeParameters){cudaGraphNodeTypeHost, .host = {function, data}},
                       NULL);
}

static cudaError_t event_record(cudaEvent_t event, cudaStream_t stream) {
    bool is_done;
    cudaError_t status = capture_record_event(event, stream, &is_done);
    return status || is_done ? status : plain.event_record(event, stream);
}

static cudaError_t stream_wait_event(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    if (flags == cudaEventWaitExternal)
        return capture_add(
            stream, &(NodeParameters){cudaGraphNodeTypeWaitEvent, .eventWait = {event}}, NULL);
    bool is_done = false;
    cudaError_t status = flags ? cudaSuccess : capture_wait_event(stream, event, &is_done);
    return status || is_done ? status : plain.stream_wait_event(stream, event, flags);
}

// What cannot

static cudaError_t synchronize(void) {
    cudaError_t status = capture_permit_device();
    return status ? status : plain.synchronize();
}

static cudaError_t stream_query(cudaStream_t stream) {
    cudaError_t status = capture_permit_stream(stream);
    return status ? status : plain.stream_query(stream);
}

static cudaError_t stream_synchronize(cudaStream_t stream) {
    cudaError_t status = capture_permit_stream(stream);
    return status ? status : plain.stream_synchronize(stream);
}

static cudaError_t stream_call_back(cudaStream_t stream, DeviceCallback *function, void *data) {
    cudaError_t status = capture_permit_stream(stream);
    return status ? status : plain.stream_call_back(stream, function, data);
}

static cudaError_t stream_write_word(cudaStream_t stream, uint64_t address, uint32_t value) {
    cudaError_t status = capture_permit_stream(stream);
    return status ? status : plain.stream_write_word(stream, address, value);
}

static cudaError_t event_query(cudaEvent_t event) {
    cudaError_t status = capture_permit_event(event);
    return status ? status : plain.event_query(event);
}

static cudaError_t event_synchronize(cudaEvent_t event) {
    cudaError_t status = capture_permit_event(event);
    return status ? status : plain.event_synchronize(event);
}

static cudaError_t event_elapsed(cudaEvent_t start, cudaEvent_t end, float *elapsed_ms) {
    cudaError_t status = capture_permit_event(start);
    if (status || (status = capture_permit_event(end)))
        return status;
    return plain.event_elapsed(start, end, elapsed_ms);
}

// The rest

static cudaError_t stream_destroy(cudaStream_t stream) {
    capture_forget_stream(stream);
    return plain.stream_destroy(stream);
}

static cudaError_t event_destroy(cudaEvent_t event) {
    capture_forget_event(event);
    return plain.event_destroy(event);
}

static cudaError_t stream_capture_status(cudaStream_t stream,
                                         enum cudaStreamCaptureStatus *status) {
    CaptureFacts facts;
    cudaError_t result = capture_describe(stream, &facts);
    *status = facts.status;
    return result;
}

static cudaError_t node_add(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                            size_t after_count, const struct cudaKernelNodeParams *given) {
    LOCK_GRAPHS();
    NodeParameters kernel = describe_kernel(given);
    return graph_add_node(graph, after, after_count, &kernel, NULL, node);
}

static cudaError_t node_get(cudaGraphNode_t node, struct cudaKernelNodeParams *found) {
    LOCK_GRAPHS();
    if (!graph_node_exists(node) || node->action->does.type != cudaGraphNodeTypeKernel)
        return cudaErrorInvalidValue;
    const struct cudaKernelNodeParamsV2 *kernel = &node->action->does.kernel;
    *found = (struct cudaKernelNodeParams){
        .func = kernel->func,
        .gridDim = {kernel->gridDim.x, kernel->gridDim.y, kernel->gridDim.z},
        .blockDim = {kernel->blockDim.x, kernel->blockDim.y, kernel->blockDim.z},
        .sharedMemBytes = kernel->sharedMemBytes,
        .kernelParams = kernel->kernelParams,
    };
    return cudaSuccess;
}

static cudaError_t node_set(cudaGraphExec_t instance, cudaGraphNode_t node,
                            const struct cudaKernelNodeParams *given) {
    LOCK_GRAPHS();
    NodeParameters kernel = describe_kernel(given);
    return instance ? executable_change_node(instance, node, &kernel)
                    : graph_change_node(node, &kernel, NULL);
}

void cpu_add_graph_operations(Device *device) {
    plain = *device;
    device->launch = launch;
    device->copy = copy;
    device->copy_2d = copy_2d;
    device->fill = fill;
    device->fill_2d = fill_2d;
    device->synchronize = synchronize;
    device->stream_destroy = stream_destroy;
    device->stream_query = stream_query;
    device->stream_synchronize = stream_synchronize;
    device->stream_wait_event = stream_wait_event;
    device->stream_call_host = stream_call_host;
    device->stream_call_back = stream_call_back;
    device->stream_write_word = stream_write_word;
    device->stream_capture_status = stream_capture_status;
    device->event_destroy = event_destroy;
    device->event_record = event_record;
    device->event_query = event_query;
    device->event_synchronize = event_synchronize;
    device->event_elapsed = event_elapsed;
    device->node_add = node_add;
    device->node_get = node_get;
    device->node_set = node_set;
    device->permit_unsafe_call = capture_permit_unsafe_call;
    device->runtime_function = calls_find;
}
