// The runtime API's stream capture and graph launches. libcudart has the rest of graphs, but for
// their kernel nodes and their instances.
#include "runtime/api/graphs.h"

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/graph_checks.h"
#include "runtime/api/kernel_nodes.h"
#include "runtime/check/full/written.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/repeats.h"

typedef struct {
    cudaStream_t stream;
    bool owns_graph; // The graph was made for this capture.
} Capture;

static _Thread_local GSList *captures;

static cudaError_t note_capture(cudaError_t status, Capture capture) {
    if (!status)
        captures = g_slist_prepend(captures, g_memdup2(&capture, sizeof capture));
    return status;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return SERVE_ON_GPU(
        note_capture(CUDART(cudaStreamBeginCapture, stream, mode), (Capture){stream, true}));
}

#if CUDART_VERSION >= 12030
cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t *dependencies,
                                          const cudaGraphEdgeData *dependencyData,
                                          size_t numDependencies, enum cudaStreamCaptureMode mode) {
    return SERVE_ON_GPU(note_capture(CUDART(cudaStreamBeginCaptureToGraph, stream, graph,
                                            dependencies, dependencyData, numDependencies, mode),
                                     (Capture){stream, false}));
}
#endif

// A relaxed capture may be ended by another thread, whose list then lacks it.
void graphs_forget_capture(cudaStream_t stream) {
    for (GSList *link = captures; link; link = link->next) {
        if (((Capture *)link->data)->stream == stream) {
            g_free(link->data);
            captures = g_slist_delete_link(captures, link);
            return;
        }
    }
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    graphs_forget_capture(stream);
    return SERVE_ON_GPU(CUDART(cudaStreamEndCapture, stream, pGraph));
}

bool graphs_is_capturing(cudaStream_t stream) {
    enum cudaStreamCaptureStatus capture;
    return call_device()->stream_capture_status(stream, &capture) == cudaSuccess &&
           capture != cudaStreamCaptureStatusNone;
}

bool graphs_abandon_captures(void) {
    bool any = false;
    while (captures) {
        Capture capture = *(Capture *)captures->data;
        cudaGraph_t graph = NULL;
        graphs_forget_capture(capture.stream);
        if (!graphs_is_capturing(capture.stream))
            continue;
        any = true;
        if (!CUDART(cudaStreamEndCapture, capture.stream, &graph) && capture.owns_graph)
            CUDART(cudaGraphDestroy, graph);
    }
    return any;
}

// Launches

static GMutex lock;
static GHashTable *rows; // From an instance to what stands for it in the timing table.

static LoadedKernel *row_of(cudaGraphExec_t instance) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!rows)
        rows = g_hash_table_new(NULL, NULL);
    LoadedKernel *row = g_hash_table_lookup(rows, instance);
    if (!row) {
        g_autofree char *name = g_strdup_printf("graph#%u", g_hash_table_size(rows) + 1);
        row = g_new0(LoadedKernel, 1);
        row->limits.name = g_intern_string(name);
        g_hash_table_insert(rows, instance, row);
    }
    row->device = call_device()->current();
    return row;
}

static cudaError_t launch_graph(cudaGraphExec_t instance, cudaStream_t stream, Site site) {
    DeviceLaunch launch = {.graph = instance, .stream = stream};
    if (graphs_is_capturing(stream))
        return call_device()->launch(&launch);
    written_forget_all();
    kernel_nodes_refresh_constants(stream);
    if (repeats_are_on()) {
        footprint_note_any_write();
        return call_device()->launch(&launch);
    }
    Check check = {0};
    Error finding = {0};
    graph_checks_examine(&launch, site, &check, &finding);
    cudaError_t status = launch_after_check(row_of(instance), &launch, &check, &finding);
    if (finding.kind)
        running_fail(&finding);
    return status;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    return SERVE_ON_GPU(graphExec ? launch_graph(graphExec, stream, SITE_OF_CALLER())
                                  : cudaErrorInvalidValue);
}
