// The runtime API's stream capture and graph launches. libcudart, or the device in its place, has
// the rest of graphs, but for their kernel nodes and their instances.
#include "runtime/api/graphs.h"

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/graph_checks.h"
#include "runtime/base/running.h"
#include "runtime/check/check_clock.h"
#include "runtime/check/written.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/node_kernels.h"

static cudaError_t note_capture(cudaError_t status, StreamCapture capture) {
    if (!status)
        stream_table_begin_capture(capture);
    return status;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return SERVE(
        note_capture(CUDART(cudaStreamBeginCapture, stream, mode), (StreamCapture){stream, true}));
}

#if CUDART_VERSION >= 12030
cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t *dependencies,
                                          const cudaGraphEdgeData *dependencyData,
                                          size_t numDependencies, enum cudaStreamCaptureMode mode) {
    return SERVE(note_capture(CUDART(cudaStreamBeginCaptureToGraph, stream, graph, dependencies,
                                     dependencyData, numDependencies, mode),
                              (StreamCapture){stream, false}));
}
#endif

// The graph may be launched through the driver API, which is not seen.
static cudaError_t end_capture(cudaStream_t stream, cudaGraph_t *graph) {
    cudaError_t status = CUDART(cudaStreamEndCapture, stream, graph);
    return status ? status : node_kernels_refresh(stream);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    stream_table_end_capture(stream);
    return SERVE(end_capture(stream, pGraph));
}

bool graphs_abandon_captures(void) {
    bool any = false;
    for (StreamCapture capture; stream_table_take_capture(&capture); any = true) {
        cudaGraph_t graph = NULL;
        if (!CUDART(cudaStreamEndCapture, capture.stream, &graph) && capture.owns_graph)
            CUDART(cudaGraphDestroy, graph);
    }
    return any;
}

// Launches

static struct {
    GMutex lock;
    GHashTable *rows; // From an instance to what stands for it in the timing table.
} instances;

static LoadedKernel *row_of(cudaGraphExec_t instance) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&instances.lock);
    if (!instances.rows)
        instances.rows = g_hash_table_new(NULL, NULL);
    LoadedKernel *row = g_hash_table_lookup(instances.rows, instance);
    if (!row) {
        g_autofree char *name = g_strdup_printf("graph#%u", g_hash_table_size(instances.rows) + 1);
        row = g_new0(LoadedKernel, 1);
        row->limits.name = g_intern_string(name);
        g_hash_table_insert(instances.rows, instance, row);
    }
    row->device = call_device()->current();
    return row;
}

static cudaError_t launch_graph(cudaGraphExec_t instance, cudaStream_t stream, Site site) {
    DeviceLaunch launch = {.graph = instance, .stream = stream};
    if (stream_table_is_captured(stream))
        return call_device()->launch(&launch);
    written_note_everything();
    cudaError_t status = node_kernels_refresh(stream);
    if (status)
        return status;
    if (this_cell.is_repeating) {
        footprint_note_any_write();
        return call_device()->launch(&launch);
    }
    Check check = {.is_hurried = check_clock_must_hurry(stream)};
    Error finding = {0};
    graph_checks_examine(&launch, site, &check, &finding);
    status = launch_after_check(row_of(instance), &launch, &check, &finding);
    if (finding.kind)
        running_fail(&finding);
    return status;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    return SERVE(graphExec ? launch_graph(graphExec, stream, CALL_SITE()) : cudaErrorInvalidValue);
}
