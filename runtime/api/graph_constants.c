#include "runtime/api/graph_constants.h"

#include <string.h>

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/graph_nodes.h"
#include "runtime/launch/loaded_kernel.h"
#include "runtime/launch/node_kernels.h"
#include "runtime/memory/memory.h"

typedef struct {
    GPtrArray *nodes;           // Those that were added.
    GPtrArray *copied, *spared; // The master copies' addresses, by whether a node was added.
    GPtrArray *reached; // The Allocations of the device variables that its nodes could write.
} AddedCopies;

static struct {
    GMutex lock;
    GHashTable *by_instance; // A set of the master copies that its kernels get only at its launch.
} uncopied;

static struct {
    GMutex lock;
    GHashTable *bodies; // From a conditional node to a GArray of cudaGraph_t.
} conditionals;

void graph_constants_note_bodies(cudaGraphNode_t node, const cudaGraph_t *bodies, size_t count) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&conditionals.lock);
    if (!conditionals.bodies)
        conditionals.bodies =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    GArray *copy = g_array_new(false, false, sizeof(cudaGraph_t));
    g_hash_table_insert(conditionals.bodies, node, g_array_append_vals(copy, bodies, (guint)count));
}

#if CUDART_VERSION >= 12030
static GArray *find_bodies(cudaGraphNode_t node) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&conditionals.lock);
    GArray *bodies = conditionals.bodies ? g_hash_table_lookup(conditionals.bodies, node) : NULL;
    return bodies ? g_array_ref(bodies) : NULL;
}
#endif

static const Allocation *variable_at(uint64_t address) {
    const Allocation *allocation = memory_find(address);
    return allocation && allocation->kind == ALLOCATION_VARIABLE ? allocation : NULL;
}

// A new array of the device variables that a launch's arguments point into.
static GPtrArray *variables_given(const struct cudaKernelNodeParams *launch) {
    GPtrArray *variables = g_ptr_array_new();
    const LoadedKernel *kernel = launch->kernelParams ? loaded_kernel_find(launch->func) : NULL;
    const GArray *sizes = kernel ? kernel->parameter_bytes : NULL;
    for (guint i = 0; sizes && i < sizes->len; i++) {
        uint64_t word;
        for (size_t at = 0; at + sizeof word <= g_array_index(sizes, size_t, i);
             at += sizeof word) {
            memcpy(&word, (char *)launch->kernelParams[i] + at, sizeof word);
            if (variable_at(word))
                g_ptr_array_add(variables, (void *)variable_at(word));
        }
    }
    return variables;
}

static cudaError_t add_copies(cudaGraph_t graph, cudaGraphNode_t node, bool is_nested,
                              AddedCopies *added) {
    struct cudaKernelNodeParams given;
    const LoadedKernel *kernel =
        call_device()->node_get(node, &given) ? NULL : loaded_kernel_find(given.func);
    if (!kernel)
        return cudaSuccess;
    g_autoptr(GPtrArray) variables = variables_given(&given);
    g_ptr_array_extend(added->reached, variables, NULL, NULL);
    g_autoptr(GArray) copies = node_kernels_copies(kernel->kernel);
    g_autoptr(GPtrArray) before = copies->len ? graph_nodes_before(node) : NULL;
    if (!before || (!before->len && !is_nested && kernel->device == call_device()->current()))
        return cudaSuccess; // The copies before the graph's launch are in time for a first node.
    bool is_elsewhere = kernel->device != call_device()->current();
    g_auto(DeviceVisit) visit = device_visit(kernel->device);
    for (guint i = 0; i < copies->len; i++) {
        ConstantCopy copy = g_array_index(copies, ConstantCopy, i);
        bool is_needed = copy.is_unsettled || is_elsewhere;
        g_ptr_array_add(is_needed ? added->copied : added->spared, (void *)copy.from);
        if (!is_needed)
            continue;
        cudaGraphNode_t copier;
        cudaError_t status = CUDART(cudaGraphAddMemcpyNode1D, &copier, graph,
                                    (cudaGraphNode_t *)before->pdata, before->len, (void *)copy.to,
                                    (void *)copy.from, copy.bytes, cudaMemcpyDeviceToDevice);
        if (status)
            return status;
        g_ptr_array_add(added->nodes, copier);
        if (!graph_nodes_add_edge(graph, copier, node))
            return cudaErrorInvalidValue;
    }
    return cudaSuccess;
}

static cudaError_t visit_graph(cudaGraph_t graph, bool is_nested, AddedCopies *added);

static cudaError_t visit_node(cudaGraph_t graph, cudaGraphNode_t node, bool is_nested,
                              AddedCopies *added) {
    enum cudaGraphNodeType type = cudaGraphNodeTypeCount;
    cudaError_t status = cudaSuccess;
    cudaGraph_t child;
    uint64_t destination;
    CUDART(cudaGraphNodeGetType, node, &type);
    if (type == cudaGraphNodeTypeKernel)
        return add_copies(graph, node, is_nested, added);
    if (type == cudaGraphNodeTypeGraph && !CUDART(cudaGraphChildGraphNodeGetGraph, node, &child))
        return visit_graph(child, true, added);
    if (graph_nodes_destination(node, type, &destination) && variable_at(destination))
        g_ptr_array_add(added->reached, (void *)variable_at(destination));
#if CUDART_VERSION >= 12030
    g_autoptr(GArray) bodies = type == cudaGraphNodeTypeConditional ? find_bodies(node) : NULL;
    for (guint i = 0; bodies && !status && i < bodies->len; i++)
        status = visit_graph(g_array_index(bodies, cudaGraph_t, i), true, added);
#endif
    return status;
}

// What is no graph is left for the caller's own call to refuse.
static cudaError_t visit_graph(cudaGraph_t graph, bool is_nested, AddedCopies *added) {
    g_autoptr(GPtrArray) nodes = graph_nodes_list(graph);
    cudaError_t status = cudaSuccess;
    for (guint i = 0; nodes && !status && i < nodes->len; i++)
        status = visit_node(graph, nodes->pdata[i], is_nested, added);
    return status;
}

// Whatever the result, `added` is to be cleared.
static cudaError_t add_all(cudaGraph_t graph, bool is_nested, AddedCopies *added) {
    *added =
        (AddedCopies){g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()};
    return node_kernels_exist() ? visit_graph(graph, is_nested, added) : cudaSuccess;
}

// CUDA lets no node be taken from a graph that allocates memory, so there they stay.
static void remove_nodes(AddedCopies *added) {
    while (added->nodes->len)
        CUDART(cudaGraphDestroyNode, g_ptr_array_steal_index(added->nodes, added->nodes->len - 1));
}

static void added_copies_clear(AddedCopies *added) {
    remove_nodes(added);
    g_ptr_array_unref(added->nodes);
    g_ptr_array_unref(added->copied);
    g_ptr_array_unref(added->spared);
    g_ptr_array_unref(added->reached);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AddedCopies, added_copies_clear)

// Instances

static GMutexLocker *lock_uncopied(void) {
    GMutexLocker *locker = g_mutex_locker_new(&uncopied.lock);
    if (!uncopied.by_instance)
        uncopied.by_instance =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    return locker;
}

static void note_uncopied(cudaGraphExec_t instance, const GPtrArray *masters) {
    g_autoptr(GMutexLocker) locker = lock_uncopied();
    GHashTable *set = g_hash_table_lookup(uncopied.by_instance, instance);
    if (!set && masters->len)
        g_hash_table_insert(uncopied.by_instance, instance, set = g_hash_table_new(NULL, NULL));
    for (guint i = 0; i < masters->len; i++)
        g_hash_table_add(set, masters->pdata[i]);
}

void graph_constants_forget(cudaGraphExec_t instance) {
    g_autoptr(GMutexLocker) locker = lock_uncopied();
    g_hash_table_remove(uncopied.by_instance, instance);
}

cudaError_t graph_constants_instantiate(const cudaGraphExec_t *instance, cudaGraph_t graph,
                                        GraphUse use) {
    g_auto(AddedCopies) added = {0};
    cudaError_t status = add_all(graph, false, &added);
    if (status || (status = use.call(use.context)))
        return status;
    graph_constants_forget(*instance);
    note_uncopied(*instance, added.spared);
    return cudaSuccess;
}

static bool can_write_what_is_copied(const AddedCopies *added) {
    for (guint i = 0; i < added->reached->len; i++) {
        const Allocation *variable = added->reached->pdata[i];
        if (g_ptr_array_find(added->copied, (void *)variable->address, NULL))
            return true;
    }
    return false;
}

// The instance lacks the added copies if it is older than the first queued write to their
// variables. That does no harm unless the graph now writes one.
cudaError_t graph_constants_update(cudaGraphExec_t instance, cudaGraph_t graph, bool is_nested,
                                   GraphUse use) {
    g_auto(AddedCopies) added = {0};
    cudaError_t status = add_all(graph, is_nested, &added);
    if (!status)
        status = use.call(use.context);
    if (status && added.nodes->len && !can_write_what_is_copied(&added)) {
        remove_nodes(&added);
        g_ptr_array_extend(added.spared, added.copied, NULL, NULL);
        status = use.call(use.context);
    }
    if (!status)
        note_uncopied(instance, added.spared);
    return status;
}

static cudaError_t check_variable(cudaGraphExec_t instance, const Allocation *variable) {
    g_autoptr(GMutexLocker) locker = lock_uncopied();
    GHashTable *set = g_hash_table_lookup(uncopied.by_instance, instance);
    if (!set || !variable || !g_hash_table_contains(set, (void *)variable->address))
        return cudaSuccess;
    error_set(call_error(), ERROR_CUDA,
              "the instance was made before a graph could write __constant__ %s, so its kernels "
              "would see the new value one launch late",
              variable->name);
    error_add_line(call_error(), "  Instantiate the graph again.");
    return cudaErrorNotSupported;
}

cudaError_t graph_constants_check_write(cudaGraphExec_t instance, const void *destination) {
    return check_variable(instance, variable_at((uint64_t)destination));
}

cudaError_t graph_constants_check_kernel(cudaGraphExec_t instance,
                                         const struct cudaKernelNodeParams *kernel) {
    g_autoptr(GPtrArray) variables = variables_given(kernel);
    cudaError_t status = cudaSuccess;
    for (guint i = 0; !status && i < variables->len; i++)
        status = check_variable(instance, variables->pdata[i]);
    return status;
}
