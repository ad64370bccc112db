#include "runtime/launch/node_kernels.h"

#include "runtime/launch/module.h"

typedef struct {
    const DeviceKernel *kernel;
    Instance *instance;
    int device;
} NodeKernel;

static GList *_Atomic kernels; // Changed under the modules' lock.

static const NodeKernel *find(const DeviceKernel *kernel) {
    for (const GList *link = kernels; link; link = link->next)
        if (((const NodeKernel *)link->data)->kernel == kernel)
            return link->data;
    return NULL;
}

void node_kernels_add(const DeviceKernel *kernel, Instance *instance) {
    g_autoptr(GArray) copies = instance_constant_copies(instance);
    if (!copies->len || find(kernel))
        return;
    NodeKernel added = {kernel, instance_ref(instance), device_if_open()->current()};
    kernels = g_list_prepend(kernels, g_memdup2(&added, sizeof added));
}

bool node_kernels_exist(void) {
    return kernels != NULL;
}

// Those whose variables are gone can never run again.
static void drop_outdated(void) {
    for (GList *link = kernels, *next; link; link = next) {
        NodeKernel *entry = link->data;
        next = link->next;
        if (instance_is_current(entry->instance))
            continue;
        kernels = g_list_delete_link(kernels, link);
        instance_unref(entry->instance);
        g_free(entry);
    }
}

cudaError_t node_kernels_refresh(cudaStream_t stream) {
    if (!node_kernels_exist())
        return cudaSuccess;
    g_autoptr(GMutexLocker) locker = module_lock();
    g_autoptr(GHashTable) refreshed = g_hash_table_new(NULL, NULL);
    drop_outdated();
    cudaError_t status = cudaSuccess;
    for (const GList *link = kernels; link && !status; link = link->next) {
        const NodeKernel *entry = link->data;
        if (entry->device == device_if_open()->current() &&
            g_hash_table_add(refreshed, entry->instance))
            status = instance_refresh_constants(entry->instance, stream);
    }
    return status;
}

GArray *node_kernels_copies(const DeviceKernel *kernel) {
    g_autoptr(GMutexLocker) locker = module_lock();
    drop_outdated();
    const NodeKernel *entry = find(kernel);
    return entry ? instance_constant_copies(entry->instance)
                 : g_array_new(false, false, sizeof(ConstantCopy));
}
