#include "runtime/cpu/graphs/capture.h"

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/cpu/cpu_operations.h"
#include "runtime/cpu/cpu_queue.h"

typedef struct {
    unsigned long long id;
    Graph *graph;
    bool owns_graph, was_held, is_invalid;
    enum cudaStreamCaptureMode mode;
    pthread_t thread;
    uint64_t origin; // The id of the stream that began it.
} Capture;

// Where a stream or an event stands in a capture.
typedef struct {
    Capture *capture; // NULL for an event whose capture has ended.
    GPtrArray *last_nodes;
    StreamFacts stream;
} Point;

// Under the graphs' lock, but for the counts, which spare ordinary calls from taking it.
static struct {
    GList *streams;     // Of Point.
    GHashTable *events; // The Points of those that were last recorded in a capture.
    atomic_uint capture_count, event_count;
    unsigned long long last_id;
} captured;

static _Thread_local enum cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

// Points

static void add_last_nodes(Point *point, Node *const *nodes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!g_ptr_array_find(point->last_nodes, nodes[i], NULL))
            g_ptr_array_add(point->last_nodes, nodes[i]);
}

static void follow(Point *point, const Point *other) {
    add_last_nodes(point, (Node **)other->last_nodes->pdata, other->last_nodes->len);
}

static Point *point_new(Capture *capture, StreamFacts stream) {
    return g_memdup2(&(Point){capture, g_ptr_array_new(), stream}, sizeof(Point));
}

static void point_free(void *pointer) {
    g_autofree Point *point = pointer;
    g_ptr_array_unref(point->last_nodes);
}

static Point *enlist(Capture *capture, StreamFacts stream) {
    captured.streams = g_list_prepend(captured.streams, point_new(capture, stream));
    return captured.streams->data;
}

// NULL unless it is being captured.
static Point *find_stream(cudaStream_t stream) {
    StreamFacts facts;
    if (!captured.streams || cpu_queue_describe(stream, &facts))
        return NULL;
    for (const GList *link = captured.streams; link; link = link->next)
        if (((const Point *)link->data)->stream.id == facts.id)
            return link->data;
    return NULL;
}

static Point *find_event(cudaEvent_t event) {
    return captured.events ? g_hash_table_lookup(captured.events, event) : NULL;
}

// Rules

static cudaError_t invalidate(Capture *capture, cudaError_t status) {
    capture->is_invalid = true;
    return status;
}

static bool is_legacy(cudaStream_t stream) {
    return !stream || stream == cudaStreamLegacy;
}

static bool is_on_this_device(const Point *point) {
    return point->stream.ordinal == cpu_current_device();
}

static bool blocks_legacy(const Point *point) {
    return is_on_this_device(point) && !(point->stream.flags & cudaStreamNonBlocking);
}

static bool is_own(const Capture *capture) {
    return pthread_equal(capture->thread, pthread_self());
}

static bool forbids_unsafe_calls(const Point *point) {
    const Capture *capture = point->capture;
    if (thread_mode == cudaStreamCaptureModeRelaxed)
        return false;
    return is_own(capture) ? capture->mode != cudaStreamCaptureModeRelaxed
                           : capture->mode == cudaStreamCaptureModeGlobal &&
                                 thread_mode == cudaStreamCaptureModeGlobal;
}

// `refusal` if any stream `objects`, whose capture is then invalid.
static cudaError_t ask_streams(bool (*objects)(const Point *), cudaError_t refusal) {
    if (!captured.capture_count)
        return cudaSuccess;
    LOCK_GRAPHS();
    cudaError_t status = cudaSuccess;
    for (const GList *link = captured.streams; link; link = link->next)
        if (objects(link->data))
            status = invalidate(((Point *)link->data)->capture, refusal);
    return status;
}

static bool is_blocked(cudaStream_t stream) {
    for (const GList *link = captured.streams; is_legacy(stream) && link; link = link->next)
        if (blocks_legacy(link->data))
            return true;
    return false;
}

// For work on `stream`. `*point` is NULL unless that is being captured.
static cudaError_t enter(cudaStream_t stream, Point **point) {
    *point = find_stream(stream);
    if (is_legacy(stream))
        return ask_streams(blocks_legacy, cudaErrorStreamCaptureImplicit);
    return *point && (*point)->capture->is_invalid ? cudaErrorStreamCaptureInvalidated
                                                   : cudaSuccess;
}

cudaError_t capture_permit_stream(cudaStream_t stream) {
    if (!captured.capture_count)
        return cudaSuccess;
    LOCK_GRAPHS();
    Point *point;
    cudaError_t status = enter(stream, &point);
    return point ? invalidate(point->capture, cudaErrorStreamCaptureUnsupported) : status;
}

cudaError_t capture_permit_event(cudaEvent_t event) {
    if (!captured.event_count)
        return cudaSuccess;
    LOCK_GRAPHS();
    const Point *point = find_event(event);
    if (!point)
        return cudaSuccess;
    return point->capture ? invalidate(point->capture, cudaErrorCapturedEvent)
                          : cudaErrorInvalidValue;
}

cudaError_t capture_permit_device(void) {
    return ask_streams(is_on_this_device, cudaErrorStreamCaptureUnsupported);
}

cudaError_t capture_permit_unsafe_call(void) {
    return ask_streams(forbids_unsafe_calls, cudaErrorStreamCaptureUnsupported);
}

cudaError_t capture_exchange_mode(enum cudaStreamCaptureMode *mode) {
    if (!mode || (unsigned)*mode > cudaStreamCaptureModeRelaxed)
        return cudaErrorInvalidValue;
    enum cudaStreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return cudaSuccess;
}

// Beginning and ending

cudaError_t capture_begin(cudaStream_t stream, Graph *graph, Node *const *before, size_t count,
                          enum cudaStreamCaptureMode mode) {
    LOCK_GRAPHS();
    StreamFacts facts;
    cudaError_t status = cpu_queue_describe(stream, &facts);
    if (status || is_legacy(stream))
        return status ? status : cudaErrorStreamCaptureUnsupported;
    if ((unsigned)mode > cudaStreamCaptureModeRelaxed ||
        (graph && !graph_has_nodes(graph, before, count)))
        return cudaErrorInvalidValue;
    if (find_stream(stream))
        return cudaErrorIllegalState;
    Capture capture = {.id = ++captured.last_id,
                       .graph = graph ? graph : graph_new(),
                       .owns_graph = !graph,
                       .was_held = graph && graph->is_held,
                       .mode = mode,
                       .thread = pthread_self(),
                       .origin = facts.id};
    capture.graph->is_held = true;
    add_last_nodes(enlist(g_memdup2(&capture, sizeof capture), facts), before, count);
    captured.capture_count++;
    return cudaSuccess;
}

// Whether `origin` comes after all the work of its capture's other streams.
static bool is_joined(const Point *origin) {
    g_autoptr(GHashTable) earlier = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) unvisited = g_ptr_array_copy(origin->last_nodes, NULL, NULL);
    while (unvisited->len) {
        Node *node = g_ptr_array_steal_index(unvisited, unvisited->len - 1);
        if (g_hash_table_add(earlier, node) && graph_node_exists(node))
            g_ptr_array_extend(unvisited, node->before, NULL, NULL);
    }
    for (const GList *link = captured.streams; link; link = link->next) {
        const Point *point = link->data;
        for (guint i = 0; point->capture == origin->capture && i < point->last_nodes->len; i++)
            if (!g_hash_table_contains(earlier, point->last_nodes->pdata[i]))
                return false;
    }
    return true;
}

static void detach_event(void *event G_GNUC_UNUSED, void *point, void *capture) {
    if (((Point *)point)->capture == capture)
        ((Point *)point)->capture = NULL;
}

// Frees `capture`, and gives its graph unless it is invalid.
static Graph *finish(Capture *capture) {
    for (GList *link = captured.streams, *next; link; link = next) {
        next = link->next;
        if (((Point *)link->data)->capture != capture)
            continue;
        point_free(link->data);
        captured.streams = g_list_delete_link(captured.streams, link);
    }
    if (captured.events)
        g_hash_table_foreach(captured.events, detach_event, capture);
    captured.capture_count--;
    Graph *graph = capture->is_invalid ? NULL : capture->graph;
    capture->graph->is_held = capture->was_held;
    if (!graph && capture->owns_graph)
        graph_free(capture->graph);
    g_free(capture);
    return graph;
}

cudaError_t capture_end(cudaStream_t stream, Graph **graph) {
    LOCK_GRAPHS();
    if (graph)
        *graph = NULL;
    const Point *point = find_stream(stream);
    if (!point)
        return cudaErrorIllegalState;
    Capture *capture = point->capture;
    if (point->stream.id != capture->origin)
        return invalidate(capture, cudaErrorStreamCaptureUnmatched);
    cudaError_t status = cudaSuccess;
    if (capture->mode != cudaStreamCaptureModeRelaxed && !is_own(capture))
        status = cudaErrorStreamCaptureWrongThread;
    else if (capture->is_invalid)
        status = cudaErrorStreamCaptureInvalidated;
    else if (!is_joined(point))
        status = cudaErrorStreamCaptureUnjoined;
    capture->is_invalid = status || (!graph && capture->owns_graph);
    Graph *made = finish(capture);
    if (graph)
        *graph = made;
    return status;
}

void capture_forget_stream(cudaStream_t stream) {
    if (!captured.capture_count)
        return;
    LOCK_GRAPHS();
    const Point *point = find_stream(stream);
    if (!point || point->stream.id != point->capture->origin)
        return;
    point->capture->is_invalid = true;
    finish(point->capture);
}

// Work

cudaError_t capture_describe(cudaStream_t stream, CaptureFacts *facts) {
    *facts = (CaptureFacts){.status = cudaStreamCaptureStatusNone};
    cudaError_t status = cpu_queue_describe(stream, &(StreamFacts){0});
    if (status || !captured.capture_count)
        return status;
    LOCK_GRAPHS();
    const Point *point = find_stream(stream);
    if (point && point->capture->is_invalid)
        facts->status = cudaStreamCaptureStatusInvalidated;
    else if (point)
        *facts = (CaptureFacts){cudaStreamCaptureStatusActive, point->capture->id,
                                point->capture->graph, point->last_nodes};
    return is_blocked(stream) ? cudaErrorStreamCaptureImplicit : cudaSuccess;
}

cudaError_t capture_set_last_nodes(cudaStream_t stream, Node *const *nodes, size_t count,
                                   unsigned flags) {
    LOCK_GRAPHS();
    Point *point;
    cudaError_t status = enter(stream, &point);
    if (status || !point)
        return status ? status : cudaErrorIllegalState;
    if (flags > cudaStreamSetCaptureDependencies ||
        !graph_has_nodes(point->capture->graph, nodes, count))
        return cudaErrorInvalidValue;
    g_autoptr(GPtrArray) old = point->last_nodes; // `nodes` may lie in it.
    point->last_nodes = flags ? g_ptr_array_new() : g_ptr_array_copy(old, NULL, NULL);
    add_last_nodes(point, nodes, count);
    return cudaSuccess;
}

bool capture_concerns(cudaStream_t stream) {
    if (!captured.capture_count)
        return false;
    LOCK_GRAPHS();
    return find_stream(stream) || is_blocked(stream);
}

cudaError_t capture_add(cudaStream_t stream, NodeParameters *given, const GArray *attributes) {
    LOCK_GRAPHS();
    Point *point;
    Node *node;
    cudaError_t status = enter(stream, &point);
    if (status || !point)
        return status ? status : cudaErrorIllegalState;
    status = graph_add_node(point->capture->graph, (Node **)point->last_nodes->pdata,
                            point->last_nodes->len, given, attributes, &node);
    if (status)
        return status;
    if (given->type == cudaGraphNodeTypeMemAlloc)
        given->alloc.dptr = node->action->does.alloc.dptr;
    return capture_set_last_nodes(stream, &node, 1, cudaStreamSetCaptureDependencies);
}

// Events

void capture_forget_event(cudaEvent_t event) {
    if (!captured.event_count)
        return;
    LOCK_GRAPHS();
    captured.event_count -= g_hash_table_remove(captured.events, event);
}

cudaError_t capture_record_event(cudaEvent_t event, cudaStream_t stream, bool *is_done) {
    capture_forget_event(event);
    if (!(*is_done = capture_concerns(stream)))
        return cudaSuccess;
    LOCK_GRAPHS();
    Point *point;
    cudaError_t status = enter(stream, &point);
    if (status || (status = cpu_describe_event(event, &(bool){0})) || !point)
        return status;
    Point *recorded = point_new(point->capture, point->stream);
    follow(recorded, point);
    if (!captured.events)
        captured.events = g_hash_table_new_full(NULL, NULL, NULL, point_free);
    captured.event_count += g_hash_table_insert(captured.events, event, recorded);
    return cudaSuccess;
}

// A stream that waits for a captured event joins its capture.
static cudaError_t follow_event(cudaStream_t stream, Point *point, const Point *event) {
    StreamFacts facts;
    cudaError_t status = cpu_queue_describe(stream, &facts);
    if (status || !event->capture)
        return status ? status : cudaErrorInvalidValue;
    if (is_legacy(stream))
        return invalidate(event->capture, cudaErrorStreamCaptureImplicit);
    if (point && point->capture != event->capture)
        return invalidate(point->capture, invalidate(event->capture, cudaErrorStreamCaptureMerge));
    follow(point ? point : enlist(event->capture, facts), event);
    return cudaSuccess;
}

cudaError_t capture_wait_event(cudaStream_t stream, cudaEvent_t event, bool *is_done) {
    *is_done = false;
    if (!captured.capture_count && !captured.event_count)
        return cudaSuccess;
    LOCK_GRAPHS();
    Point *point;
    const Point *recorded = find_event(event);
    bool is_recorded;
    cudaError_t status = enter(stream, &point);
    *is_done = point || recorded;
    if (status || !*is_done)
        return status;
    if (recorded)
        return follow_event(stream, point, recorded);
    status = cpu_describe_event(event, &is_recorded);
    return status || !is_recorded ? status
                                  : invalidate(point->capture, cudaErrorStreamCaptureIsolation);
}
