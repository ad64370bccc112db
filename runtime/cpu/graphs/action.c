#include "runtime/cpu/graphs/action.h"

#include <cuda.h>
#include <string.h>

#include "runtime/cpu/cpu_operations.h"
#include "runtime/cpu/graphs/graph_memory.h"

// Kernels

// Arguments may come packed in one buffer. NULL unless it has `bytes`.
static const char *packed_arguments(void *const *extra, size_t bytes) {
    const char *buffer = NULL;
    size_t size = 0;
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = *(const size_t *)extra[1];
    }
    return bytes <= size ? buffer : NULL;
}

static cudaError_t copy_arguments(struct cudaKernelNodeParamsV2 *kernel) {
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
    size_t offset, bytes;
    for (size_t i = 0; !device_if_open()->kernel_parameter(kernel->func, i, &offset, &bytes); i++) {
        const char *packed = packed_arguments(kernel->extra, offset + bytes);
        const void *argument = kernel->kernelParams ? kernel->kernelParams[i]
                               : packed             ? packed + offset
                                                    : NULL;
        if (!argument)
            return cudaErrorInvalidValue;
        g_ptr_array_add(copies, g_memdup2(argument, bytes));
    }
    g_ptr_array_add(copies, NULL);
    kernel->kernelParams = g_ptr_array_steal(copies, NULL);
    kernel->extra = NULL;
    return cudaSuccess;
}

cudaLaunchAttributeValue action_attribute(const Action *action, cudaLaunchAttributeID id) {
    cudaLaunchAttributeValue value = {0};
    for (guint i = 0; i < action->attributes->len; i++)
        if (g_array_index(action->attributes, cudaLaunchAttribute, i).id == id)
            value = g_array_index(action->attributes, cudaLaunchAttribute, i).val;
    return value;
}

static bool is_cooperative(const Action *action) {
    return action_attribute(action, cudaLaunchAttributeCooperative).cooperative;
}

static cudaError_t queue_kernel(const Action *action, cudaStream_t stream) {
    const struct cudaKernelNodeParamsV2 *kernel = &action->does.kernel;
    return device_if_open()->launch(&(DeviceLaunch){
        .kernel = kernel->func,
        .grid = {kernel->gridDim.x, kernel->gridDim.y, kernel->gridDim.z},
        .block = {kernel->blockDim.x, kernel->blockDim.y, kernel->blockDim.z},
        .shared_bytes = kernel->sharedMemBytes,
        .stream = stream,
        .arguments = kernel->kernelParams,
        .cooperative = is_cooperative(action),
        .attributes = (const void *)action->attributes->data,
        .attribute_count = action->attributes->len,
    });
}

// Copies and fills

NodeParameters action_describe_copy(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                                    size_t width_bytes, size_t height, enum cudaMemcpyKind kind) {
    return (NodeParameters){cudaGraphNodeTypeMemcpy,
                            .memcpy.copyParams = {
                                .srcPtr = {(void *)from, from_pitch, width_bytes, height},
                                .dstPtr = {to, to_pitch, width_bytes, height},
                                .extent = {width_bytes, height, 1},
                                .kind = kind,
                            }};
}

// The pitch of a single row need not be given.
static Rows rows_at(struct cudaPitchedPtr box, struct cudaPos corner, struct cudaExtent extent,
                    size_t slice) {
    size_t row = (corner.z + slice) * box.ysize + corner.y;
    return (Rows){(uint64_t)box.ptr + row * box.pitch + corner.x,
                  extent.height > 1 ? box.pitch : extent.width};
}

static RowCopy slice_of(const struct cudaMemcpy3DParms *copy, size_t slice) {
    return (RowCopy){rows_at(copy->dstPtr, copy->dstPos, copy->extent, slice),
                     rows_at(copy->srcPtr, copy->srcPos, copy->extent, slice), copy->extent.width,
                     copy->extent.height};
}

static cudaError_t check_copy(const struct cudaMemcpy3DParms *copy) {
    if (copy->srcArray || copy->dstArray)
        return cudaErrorNotSupported;
    if ((unsigned)copy->kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    if (!copy->extent.width || !copy->extent.height || !copy->extent.depth)
        return cudaErrorInvalidValue;
    cudaError_t status = cpu_check_copy(slice_of(copy, 0));
    return status ? status : cpu_check_copy(slice_of(copy, copy->extent.depth - 1));
}

static cudaError_t queue_copy(const struct cudaMemcpy3DParms *copy, cudaStream_t stream) {
    cudaError_t status = cudaSuccess;
    for (size_t slice = 0; !status && slice < copy->extent.depth; slice++)
        status = cpu_queue_copy(slice_of(copy, slice), stream);
    return status;
}

static RowFill fill_of(const struct cudaMemsetParamsV2 *fill) {
    size_t width = fill->width * fill->elementSize;
    return (RowFill){{(uint64_t)fill->dst, fill->height > 1 ? fill->pitch : width},
                     width,
                     fill->height,
                     fill->value,
                     fill->elementSize};
}

static cudaError_t check_fill(const struct cudaMemsetParamsV2 *fill) {
    unsigned size = fill->elementSize;
    if ((size != 1 && size != 2 && size != 4) || (uint64_t)fill->dst % size || !fill->width ||
        !fill->height || fill->width > SIZE_MAX / size)
        return cudaErrorInvalidValue;
    return cpu_check_fill(fill_of(fill));
}

// Actions

// Gives `does` its own share of all that it names.
static cudaError_t adopt(NodeParameters *does) {
    bool is_recorded;
    switch (does->type) {
    case cudaGraphNodeTypeKernel:
        return copy_arguments(&does->kernel);
    case cudaGraphNodeTypeMemcpy:
        return check_copy(&does->memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
        return check_fill(&does->memset);
    case cudaGraphNodeTypeHost:
        return does->host.fn ? cudaSuccess : cudaErrorInvalidValue;
    case cudaGraphNodeTypeGraph:
        does->graph.graph = NULL;
        return cudaSuccess;
    case cudaGraphNodeTypeEmpty:
        return cudaSuccess;
    case cudaGraphNodeTypeWaitEvent:
        return cpu_describe_event(does->eventWait.event, &is_recorded);
    case cudaGraphNodeTypeEventRecord:
        return cpu_describe_event(does->eventRecord.event, &is_recorded);
    case cudaGraphNodeTypeMemAlloc:
        does->alloc.accessDescs = NULL; // Every device reaches it.
        does->alloc.accessDescCount = 0;
        return graph_memory_create(does->alloc.bytesize, &does->alloc.dptr);
    case cudaGraphNodeTypeMemFree:
        return graph_memory_ref(does->free.dptr);
    default:
        return cudaErrorNotSupported;
    }
}

cudaError_t action_new(const NodeParameters *given, const GArray *attributes, Action **action) {
    Action made = {*given, NULL};
    cudaError_t status = adopt(&made.does);
    if (status)
        return status;
    made.attributes = g_array_new(false, false, sizeof(cudaLaunchAttribute));
    if (attributes)
        g_array_append_vals(made.attributes, attributes->data, attributes->len);
    *action = g_atomic_rc_box_dup(sizeof made, &made);
    return cudaSuccess;
}

Action *action_ref(Action *action) {
    return g_atomic_rc_box_acquire(action);
}

static void clear(void *pointer) {
    const Action *action = pointer;
    const NodeParameters *does = &action->does;
    if (does->type == cudaGraphNodeTypeKernel)
        g_strfreev((char **)does->kernel.kernelParams);
    else if (does->type == cudaGraphNodeTypeMemAlloc)
        graph_memory_unref(does->alloc.dptr);
    else if (does->type == cudaGraphNodeTypeMemFree)
        graph_memory_unref(does->free.dptr);
    g_array_unref(action->attributes);
}

void action_unref(void *action) {
    g_atomic_rc_box_release_full(action, clear);
}

static bool is_one_row(const struct cudaMemcpy3DParms *copy) {
    return copy->extent.height == 1 && copy->extent.depth == 1;
}

bool action_can_become(const Action *action, const Action *other) {
    const NodeParameters *old = &action->does, *new = &other->does;
    switch (old->type) {
    case cudaGraphNodeTypeKernel:
        return is_cooperative(action) == is_cooperative(other);
    case cudaGraphNodeTypeMemcpy:
        return is_one_row(&old->memcpy.copyParams) == is_one_row(&new->memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
        return old->memset.height == new->memset.height &&
               (old->memset.height == 1 ||
                (old->memset.width == new->memset.width && old->memset.pitch == new->memset.pitch &&
                 old->memset.elementSize == new->memset.elementSize));
    default:
        return true;
    }
}

cudaError_t action_queue(const Action *action, cudaStream_t stream) {
    const Device *device = device_if_open();
    const NodeParameters *does = &action->does;
    switch (does->type) {
    case cudaGraphNodeTypeKernel:
        return queue_kernel(action, stream);
    case cudaGraphNodeTypeMemcpy:
        return queue_copy(&does->memcpy.copyParams, stream);
    case cudaGraphNodeTypeMemset:
        return cpu_queue_fill(fill_of(&does->memset), stream);
    case cudaGraphNodeTypeHost:
        return device->stream_call_host(stream, does->host.fn, does->host.userData);
    case cudaGraphNodeTypeWaitEvent:
        return device->stream_wait_event(stream, does->eventWait.event, 0);
    case cudaGraphNodeTypeEventRecord:
        return device->event_record(does->eventRecord.event, stream);
    case cudaGraphNodeTypeMemAlloc:
        return graph_memory_allocate(does->alloc.dptr, stream);
    case cudaGraphNodeTypeMemFree:
        return graph_memory_free(does->free.dptr, stream);
    default:
        return cudaSuccess;
    }
}
