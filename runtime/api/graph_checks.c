#include "runtime/api/graph_checks.h"

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/graph_nodes.h"
#include "runtime/base/running.h"
#include "runtime/device/stream_table.h"
#include "runtime/launch/loaded_kernel.h"
#include "runtime/launch/module.h"
#include "runtime/memory/memory.h"

// Contents. What a graph's nodes do, as far as the checks must know. For use inside SERVE.

typedef struct {
    cudaGraphNode_t handle;
    LoadedKernel *kernel;
    DeviceLaunch launch; // It has its own copy of the arguments.
    cudaLaunchAttribute cluster;
    // For graph_checks.c:
    Footprint reads, writes;
    bool is_dependent;
    Coverage coverage; // Of one that is.
} KernelNode;

typedef struct {
    GPtrArray *kernels;   // The KernelNodes of the user's kernels, those in child graphs too.
    GArray *destinations; // Of uint64_t: where its copies and fills go.
    size_t node_count;
    bool writes_anything, calls_host;
    const char *gap; // What in it cannot be read, or NULL.
} GraphContents;

static void free_node(void *pointer) {
    KernelNode *node = pointer;
    for (guint i = 0; i < node->kernel->parameter_bytes->len; i++)
        g_free(node->launch.arguments[i]);
    g_free(node->launch.arguments);
    g_free(node);
}

static void read_attributes(KernelNode *node) {
    cudaLaunchAttributeValue value = {0};
    if (!CUDART(cudaGraphKernelNodeGetAttribute, node->handle, cudaLaunchAttributeCooperative,
                &value))
        node->launch.cooperative = value.cooperative;
    node->cluster.id = cudaLaunchAttributeClusterDimension;
    node->launch.attributes = &node->cluster;
    node->launch.attribute_count = !CUDART(cudaGraphKernelNodeGetAttribute, node->handle,
                                           node->cluster.id, &node->cluster.val) &&
                                   node->cluster.val.clusterDim.x;
}

// False if it is a library's.
static bool read_kernel(GraphContents *contents, cudaGraphNode_t handle) {
    struct cudaKernelNodeParams given;
    LoadedKernel *kernel =
        call_device()->node_get(handle, &given) ? NULL : loaded_kernel_find(given.func);
    if (!kernel)
        return false;
    const GArray *sizes = kernel->parameter_bytes;
    if (!sizes || (sizes->len && !given.kernelParams)) {
        contents->gap = "a node whose arguments are packed in one buffer is not checked";
        return false;
    }
    KernelNode *node = g_new(KernelNode, 1);
    *node = (KernelNode){handle, kernel,
                         .launch = {kernel->kernel, given.gridDim, given.blockDim,
                                    given.sharedMemBytes, .arguments = g_new(void *, sizes->len)}};
    for (guint i = 0; i < sizes->len; i++)
        node->launch.arguments[i] =
            g_memdup2(given.kernelParams[i], g_array_index(sizes, size_t, i));
    read_attributes(node);
    g_ptr_array_add(contents->kernels, node);
    return true;
}

static bool read_destination(GraphContents *contents, cudaGraphNode_t node,
                             enum cudaGraphNodeType type) {
    uint64_t address;
    if (!graph_nodes_destination(node, type, &address))
        return false;
    g_array_append_val(contents->destinations, address);
    return true;
}

static bool read_graph(GraphContents *contents, cudaGraph_t graph);

// False if it may write any memory.
static bool read_node(GraphContents *contents, cudaGraphNode_t node) {
    enum cudaGraphNodeType type = cudaGraphNodeTypeCount;
    cudaGraph_t child;
    CUDART(cudaGraphNodeGetType, node, &type);
    switch (type) {
    case cudaGraphNodeTypeKernel:
        return read_kernel(contents, node);
    case cudaGraphNodeTypeMemcpy:
    case cudaGraphNodeTypeMemset:
        return read_destination(contents, node, type);
    case cudaGraphNodeTypeGraph:
        return !CUDART(cudaGraphChildGraphNodeGetGraph, node, &child) &&
               read_graph(contents, child);
    case cudaGraphNodeTypeHost:
        return contents->calls_host = true;
    case cudaGraphNodeTypeEmpty:
    case cudaGraphNodeTypeEventRecord:
    case cudaGraphNodeTypeExtSemaphoreSignal:
        return true;
    case cudaGraphNodeTypeWaitEvent:
    case cudaGraphNodeTypeExtSemaphoreWait:
    case cudaGraphNodeTypeMemAlloc:
    case cudaGraphNodeTypeMemFree:
        return false;
    default:
        contents->gap = "the kernels under a conditional node are not checked";
        return false;
    }
}

static bool read_graph(GraphContents *contents, cudaGraph_t graph) {
    g_autoptr(GPtrArray) nodes = graph_nodes_list(graph);
    if (!nodes)
        return false;
    bool is_known = true;
    contents->node_count += nodes->len;
    for (guint i = 0; i < nodes->len; i++)
        is_known &= read_node(contents, nodes->pdata[i]);
    return is_known;
}

static GraphContents *graph_contents_read(cudaGraph_t graph) {
    GraphContents *contents = g_new(GraphContents, 1);
    *contents = (GraphContents){.kernels = g_ptr_array_new_with_free_func(free_node),
                                .destinations = g_array_new(false, false, sizeof(uint64_t))};
    contents->writes_anything = !read_graph(contents, graph);
    return contents;
}

static void graph_contents_free(GraphContents *contents) {
    g_ptr_array_unref(contents->kernels);
    g_array_unref(contents->destinations);
    g_free(contents);
}

// Checks

typedef struct {
    cudaGraph_t own;      // A clone that follows the instance; NULL if the graph cannot be cloned.
    GHashTable *disabled; // Of the clone's nodes.
    GraphContents *contents; // NULL if they are to be read again from the clone.
    bool is_unknown;
    uint64_t code_edition; // In which its kernels were up to date.
    // What holds for as long as checking_edition stays the same:
    uint64_t edition;
    Footprint writes;
    cudaGraphExec_t with_twins; // NULL if no node needs a twin inside it.
} Graph;

static struct {
    GMutex lock;
    GHashTable *graphs; // By instance.
} known;

static void drop_copy(Graph *graph) {
    if (graph->with_twins)
        CUDART(cudaGraphExecDestroy, g_steal_pointer(&graph->with_twins));
    graph->edition = 0;
}

static void graph_free(void *pointer) {
    Graph *graph = pointer;
    drop_copy(graph);
    if (graph->own)
        CUDART(cudaGraphDestroy, graph->own);
    g_clear_pointer(&graph->contents, graph_contents_free);
    g_hash_table_unref(graph->disabled);
    g_free(graph);
}

static GMutexLocker *lock_graphs(void) {
    GMutexLocker *locker = g_mutex_locker_new(&known.lock);
    known.graphs =
        known.graphs ? known.graphs : g_hash_table_new_full(NULL, NULL, NULL, graph_free);
    return locker;
}

// Following an instance

// An update leaves nodes disabled, and does not say which of the new graph's those are.
void graph_checks_note(cudaGraphExec_t instance, cudaGraph_t original) {
    g_autoptr(GMutexLocker) locker = lock_graphs();
    const Graph *earlier = g_hash_table_lookup(known.graphs, instance);
    Graph graph = {.code_edition = UINT64_MAX,
                   .disabled = g_hash_table_new(NULL, NULL),
                   .is_unknown = earlier && g_hash_table_size(earlier->disabled)};
    if (CUDART(cudaGraphClone, &graph.own, original)) {
        graph.own = NULL;
        graph.contents = graph_contents_read(original);
    }
    g_hash_table_insert(known.graphs, instance, g_memdup2(&graph, sizeof graph));
}

void graph_checks_forget(cudaGraphExec_t instance) {
    g_autoptr(GMutexLocker) locker = lock_graphs();
    g_hash_table_remove(known.graphs, instance);
}

static cudaGraphNode_t find_in_clone(cudaGraphNode_t node, cudaGraph_t clone) {
    cudaGraphNode_t found;
    return clone && !CUDART(cudaGraphNodeFindInClone, &found, node, clone) ? found : NULL;
}

cudaGraphNode_t graph_checks_begin_change(cudaGraphExec_t instance, cudaGraphNode_t node) {
    g_autoptr(GMutexLocker) locker = lock_graphs();
    const Graph *graph = g_hash_table_lookup(known.graphs, instance);
    return graph ? find_in_clone(node, graph->own) : NULL;
}

void graph_checks_end_change(cudaGraphExec_t instance, bool is_mirrored) {
    g_autoptr(GMutexLocker) locker = lock_graphs();
    Graph *graph = g_hash_table_lookup(known.graphs, instance);
    if (!graph)
        return;
    graph->is_unknown |= !is_mirrored;
    g_clear_pointer(&graph->contents, graph_contents_free);
    drop_copy(graph);
}

void graph_checks_enable(cudaGraphExec_t instance, cudaGraphNode_t node, bool is_enabled) {
    cudaGraphNode_t own = graph_checks_begin_change(instance, node);
    g_mutex_lock(&known.lock);
    const Graph *graph = g_hash_table_lookup(known.graphs, instance);
    if (own && is_enabled)
        g_hash_table_remove(graph->disabled, own);
    else if (own)
        g_hash_table_add(graph->disabled, own);
    g_mutex_unlock(&known.lock);
    graph_checks_end_change(instance, own);
}

// Which nodes depend on others

static void count_writes(const Footprint *writes, int change, int *writers, int *open_writers) {
    *open_writers += writes->is_open ? change : 0;
    for (unsigned i = 0; i < writes->count; i++)
        writers[writes->places[i]] += change;
}

static void merge(Footprint *all, const Footprint *part) {
    all->is_open |= part->is_open;
    for (unsigned i = 0; i < part->count; i++)
        footprint_add_place(all, part->places[i]);
}

static CheckRequest request_for(KernelNode *node, cudaStream_t stream, Site site) {
    node->launch.stream = stream;
    return (CheckRequest){node->kernel->checked, &node->launch, site, .is_in_graph = true};
}

static void find_dependent_nodes(Graph *graph) {
    const GraphContents *contents = graph->contents;
    g_autofree int *writers = g_new0(int, FOOTPRINT_PLACES);
    int open_writers = contents->writes_anything;
    graph->writes = (Footprint){.is_open = contents->writes_anything};
    for (guint i = 0; i < contents->destinations->len; i++) {
        const Allocation *to = memory_find(g_array_index(contents->destinations, uint64_t, i));
        Footprint writes = {0};
        if (to)
            footprint_add(&writes, to);
        count_writes(&writes, 1, writers, &open_writers);
        merge(&graph->writes, &writes);
    }
    for (guint i = 0; i < contents->kernels->len; i++) {
        KernelNode *node = contents->kernels->pdata[i];
        CheckRequest request = request_for(node, NULL, 0);
        checking_list_memory(&request, &node->reads, &node->writes);
        count_writes(&node->writes, 1, writers, &open_writers);
        merge(&graph->writes, &node->writes);
    }
    for (guint i = 0; i < contents->kernels->len; i++) {
        KernelNode *node = contents->kernels->pdata[i];
        count_writes(&node->writes, -1, writers, &open_writers);
        node->is_dependent = (node->reads.is_open && contents->node_count > 1) ||
                             (node->reads.count && open_writers);
        for (unsigned j = 0; j < node->reads.count; j++)
            node->is_dependent |= writers[node->reads.places[j]];
        count_writes(&node->writes, 1, writers, &open_writers);
    }
}

// Twins inside the graph

static bool put_before(cudaGraph_t copy, cudaGraphNode_t node, cudaGraph_t twin) {
    g_autoptr(GPtrArray) before = node ? graph_nodes_before(node) : NULL;
    cudaGraphNode_t added;
    return before &&
           !CUDART(cudaGraphAddChildGraphNode, &added, copy, (cudaGraphNode_t *)before->pdata,
                   before->len, twin) &&
           graph_nodes_add_edge(copy, added, node);
}

static cudaStream_t capture_stream(void) {
    static cudaStream_t streams[DEVICE_MAX_COUNT];
    cudaStream_t *stream = &streams[call_device()->current()];
    if (!*stream)
        call_device()->stream_create(cudaStreamNonBlocking, 0, stream);
    return *stream;
}

// Gives the node its `coverage`. Returns what it needs before it in the graph, or NULL.
static cudaGraph_t capture_twin(KernelNode *node, CheckRequest *request, Check *check, Error *err) {
    cudaGraph_t twin = NULL;
    size_t count = 0;
    request->node = node;
    request->capture = capture_stream();
    node->coverage = (Coverage){false, "a kernel's twin could not be put into it", NULL};
    if (CUDART(cudaStreamBeginCapture, request->capture, cudaStreamCaptureModeRelaxed))
        return NULL;
    checking_examine(request, check, err);
    if (CUDART(cudaStreamEndCapture, request->capture, &twin))
        return NULL;
    CUDART(cudaGraphGetNodes, twin, NULL, &count);
    if (!count || !check->coverage.is_checked) {
        node->coverage = check->coverage;
        CUDART(cudaGraphDestroy, g_steal_pointer(&twin));
    }
    return twin;
}

static bool instantiate_copy(Graph *graph, cudaGraph_t copy) {
    if (CUDART(cudaGraphInstantiateWithFlags, &graph->with_twins, copy, 0)) {
        graph->with_twins = NULL;
        return false;
    }
    GHashTableIter disabled;
    g_hash_table_iter_init(&disabled, graph->disabled);
    for (void *node; g_hash_table_iter_next(&disabled, &node, NULL);)
        if (CUDART(cudaGraphNodeSetEnabled, graph->with_twins, find_in_clone(node, copy), 0))
            drop_copy(graph);
    return graph->with_twins;
}

static void build_copy(Graph *graph, cudaStream_t stream, Site site, Check *check, Error *err) {
    g_autoptr(GPtrArray) served = g_ptr_array_new();
    cudaGraph_t copy = NULL;
    for (guint i = 0; i < graph->contents->kernels->len && !err->kind; i++) {
        KernelNode *node = graph->contents->kernels->pdata[i];
        CheckRequest request = request_for(node, stream, site);
        if (!node->is_dependent || g_hash_table_contains(graph->disabled, node->handle))
            continue;
        cudaGraph_t twin = capture_twin(node, &request, check, err);
        if (!twin)
            continue;
        if (!copy && graph->own && CUDART(cudaGraphClone, &copy, graph->own))
            copy = NULL;
        if (put_before(copy, find_in_clone(node->handle, copy), twin))
            g_ptr_array_add(served, node);
        CUDART(cudaGraphDestroy, twin);
    }
    if (served->len && instantiate_copy(graph, copy))
        for (guint i = 0; i < served->len; i++)
            ((KernelNode *)served->pdata[i])->coverage = (Coverage){true, NULL, NULL};
    if (copy)
        CUDART(cudaGraphDestroy, copy);
}

// Launching

// The first obstacle counts before any gap.
static void add_coverage(Coverage *all, Coverage part) {
    if (all->is_checked && (!part.is_checked || !all->gap))
        *all = (Coverage){part.is_checked, part.gap, all->unwatched};
    all->unwatched = all->unwatched ? all->unwatched : part.unwatched;
}

static void examine_nodes(Graph *graph, cudaStream_t stream, Site site, Check *check, Error *err) {
    Coverage all = {true, graph->contents->gap, NULL};
    for (guint i = 0; i < graph->contents->kernels->len && !err->kind; i++) {
        KernelNode *node = graph->contents->kernels->pdata[i];
        CheckRequest request = request_for(node, stream, site);
        if (g_hash_table_size(graph->disabled) &&
            g_hash_table_contains(graph->disabled, node->handle))
            continue;
        if (!node->is_dependent)
            checking_examine(&request, check, err);
        add_coverage(&all, node->is_dependent ? node->coverage : check->coverage);
        graph->writes.is_open |= !node->is_dependent && check->writes.is_open;
    }
    check->coverage = all;
    check->writes = graph->writes;
    check->times_twins = graph->with_twins;
}

static bool check_code(Graph *graph, Error *err) {
    if (!graph || graph->is_unknown || graph->code_edition == this_cell.edition)
        return true;
    graph->contents = graph->contents ? graph->contents : graph_contents_read(graph->own);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < graph->contents->kernels->len; i++) {
        LoadedKernel *kernel = ((const KernelNode *)graph->contents->kernels->pdata[i])->kernel;
        if (!g_hash_table_add(seen, kernel))
            continue;
        g_autofree char *subject = g_strconcat("this graph holds ", kernel->limits.name, NULL);
        if (!module_check_code(kernel->module, kernel->checked->source.symbol, subject,
                               "make the graph again", err))
            return false;
    }
    graph->code_edition = this_cell.edition;
    return true;
}

bool graph_checks_examine(DeviceLaunch *launch, Site site, Check *check, Error *err) {
    check->writes.is_open = true;
    g_autoptr(GMutexLocker) locker = lock_graphs();
    Graph *graph = g_hash_table_lookup(known.graphs, launch->graph);
    if (!check_code(graph, err) || this_cell.check == CHECK_OFF)
        return !err->kind;
    if (!graph || graph->is_unknown) {
        check->coverage.gap = "it was made or changed in a way that icuda cannot follow";
        return true;
    }
    if (graph->edition != checking_edition()) {
        checking_stop_clocks(launch->stream, check);
        drop_copy(graph);
        graph->contents = graph->contents ? graph->contents : graph_contents_read(graph->own);
        find_dependent_nodes(graph);
        build_copy(graph, launch->stream, site, check, err);
        graph->edition = err->kind ? 0 : checking_edition();
    }
    examine_nodes(graph, launch->stream, site, check, err);
    if (graph->contents->calls_host)
        stream_table_note_waiter(true);
    launch->graph = graph->with_twins ? graph->with_twins : launch->graph;
    return !err->kind;
}
