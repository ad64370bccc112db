#include "runtime/api/graph_contents.h"

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/launch/stubs.h"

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
        call_device()->node_get(handle, &given) ? NULL : stubs_find_loaded(given.func);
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

static bool read_destination(GraphContents *contents, cudaGraphNode_t node, bool is_fill) {
    struct cudaMemcpy3DParms copy = {0};
    struct cudaMemsetParams fill = {0};
    if (is_fill ? CUDART(cudaGraphMemsetNodeGetParams, node, &fill)
                : CUDART(cudaGraphMemcpyNodeGetParams, node, &copy))
        return false;
    uint64_t address = (uint64_t)(is_fill ? fill.dst : copy.dstPtr.ptr);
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
        return read_destination(contents, node, type == cudaGraphNodeTypeMemset);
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
    size_t count = 0;
    CUDART(cudaGraphGetNodes, graph, NULL, &count);
    g_autofree cudaGraphNode_t *nodes = g_new(cudaGraphNode_t, count);
    bool is_known = !count || !CUDART(cudaGraphGetNodes, graph, nodes, &count);
    contents->node_count += count;
    for (size_t i = 0, listed = is_known ? count : 0; i < listed; i++)
        is_known &= read_node(contents, nodes[i]);
    return is_known;
}

GraphContents *graph_contents_read(cudaGraph_t graph) {
    GraphContents *contents = g_new(GraphContents, 1);
    *contents = (GraphContents){.kernels = g_ptr_array_new_with_free_func(free_node),
                                .destinations = g_array_new(false, false, sizeof(uint64_t))};
    contents->writes_anything = !read_graph(contents, graph);
    return contents;
}

void graph_contents_free(GraphContents *contents) {
    g_ptr_array_unref(contents->kernels);
    g_array_unref(contents->destinations);
    g_free(contents);
}
