// The runtime API's calls that allocate, free and describe memory.
#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/pools.h"
#include "runtime/base/running.h"
#include "runtime/check/checking.h"
#include "runtime/check/reachable.h"
#include "runtime/check/written.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/report.h"

enum { PITCH_ALIGNMENT = 512 };

// As in CUDA, no bytes give a null pointer, and so does a failure.
static cudaError_t allocate(void **pointer, MemoryRequest request, Site site) {
    uint64_t address = 0;
    request.site = site;
    cudaError_t status =
        request.size ? memory_allocate(&request, &address, call_error()) : cudaSuccess;
    *pointer = status ? NULL : (void *)address;
    if (*pointer)
        written_note_allocation(address);
    return status;
}

#define SERVE_ALLOCATION(pointer, ...)                                                             \
    SERVE_INTO(pointer, UNSAFE(allocate(pointer, (MemoryRequest){__VA_ARGS__}, CALL_SITE())))

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    return SERVE_ALLOCATION(devPtr, .kind = ALLOCATION_PLAIN, .size = size);
}

cudaError_t cudaMallocHost(void **ptr, size_t size) {
    return SERVE_ALLOCATION(ptr, .kind = ALLOCATION_PINNED, .size = size);
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned int flags) {
    return SERVE_ALLOCATION(pHost, .kind = ALLOCATION_PINNED, .size = size, .flags = flags);
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned int flags) {
    return SERVE_ALLOCATION(devPtr, .kind = ALLOCATION_MANAGED, .size = size, .flags = flags);
}

static size_t product_or_most(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

// The layout is in bytes; it tells a preview which part of each row is padding.
static cudaError_t allocate_rows(void **pointer, size_t *pitch, size_t width, size_t rows,
                                 Site site) {
    size_t units = width / PITCH_ALIGNMENT + (width % PITCH_ALIGNMENT != 0);
    *pitch = product_or_most(units, PITCH_ALIGNMENT);
    ArrayLayout layout = {.rank = 2, .shape = {rows, width}, .element_size = 1};
    MemoryRequest request = {.kind = ALLOCATION_PLAIN,
                             .size = product_or_most(*pitch, rows),
                             .pitch = *pitch,
                             .layout = &layout};
    return UNSAFE(allocate(pointer, request, site));
}

cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height) {
    return SERVE_INTO(devPtr && pitch, allocate_rows(devPtr, pitch, width, height, CALL_SITE()));
}

static cudaError_t allocate_box(struct cudaPitchedPtr *box, struct cudaExtent extent, Site site) {
    *box = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    return allocate_rows(&box->ptr, &box->pitch, extent.width,
                         product_or_most(extent.height, extent.depth), site);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitchedDevPtr, struct cudaExtent extent) {
    return SERVE_INTO(pitchedDevPtr, allocate_box(pitchedDevPtr, extent, CALL_SITE()));
}

// Why `allocation` is not for this call to free, or NULL.
static const char *refusal(const Allocation *allocation, bool as_pinned) {
    if (allocation_is_variable(allocation))
        return "is a device variable, which is never freed";
    if (as_pinned == (allocation->kind == ALLOCATION_PINNED))
        return NULL;
    return as_pinned ? "is device memory, which cudaFree frees"
                     : "is pinned host memory, which cudaFreeHost frees";
}

static bool is_ours(const void *pointer) {
    return memory_find((uint64_t)pointer) || memory_find_freed((uint64_t)pointer);
}

// Memory of a pool, a graph, a library or the driver API.
static bool is_drivers(const void *pointer) {
    struct cudaPointerAttributes found;
    return !is_ours(pointer) && !slots_contain((uint64_t)pointer) &&
           call_device()->runs_nvidia_libraries && cudart_find("cudaPointerGetAttributes") &&
           CUDART(cudaPointerGetAttributes, &found, pointer) == cudaSuccess &&
           found.type != cudaMemoryTypeUnregistered;
}

// True if it is the start of a pool's allocation, which is now libcudart's to free.
static bool forget_pooled(const void *pointer, Site site) {
    const Allocation *allocation = memory_find((uint64_t)pointer);
    return allocation && allocation->kind == ALLOCATION_POOLED &&
           allocation->address == (uint64_t)pointer &&
           !memory_free(allocation->address, site, call_error()) && !memory_find((uint64_t)pointer);
}

static cudaError_t note_free(cudaError_t status) {
    memory_note_foreign_free();
    return status;
}

static cudaError_t release(void *pointer, bool as_pinned, Site site) {
    if (!pointer)
        return cudaSuccess;
    if (this_cell.is_profiled)
        checking_catch_up();
    if ((!as_pinned && forget_pooled(pointer, site)) || is_drivers(pointer))
        return note_free(as_pinned ? CUDART(cudaFreeHost, pointer) : CUDART(cudaFree, pointer));
    if (!as_pinned && !is_ours(pointer) && cudart_find_own("cudaFree") &&
        !CUDART(cudaFree, pointer))
        return note_free(cudaSuccess); // It was a graph's.
    const Allocation *allocation = memory_find((uint64_t)pointer);
    const char *reason = allocation ? refusal(allocation, as_pinned) : NULL;
    if (!reason)
        return memory_free((uint64_t)pointer, site, call_error());
    g_autofree char *label = allocation_label(allocation);
    error_set(call_error(), ERROR_CUDA, "%s %s", label, reason);
    return cudaErrorInvalidValue;
}

cudaError_t cudaFree(void *devPtr) {
    return SERVE(UNSAFE(release(devPtr, false, CALL_SITE())));
}

cudaError_t cudaFreeHost(void *ptr) {
    return SERVE(UNSAFE(release(ptr, true, CALL_SITE())));
}

// Stream-ordered memory of a default pool is plain memory, which is ready at once and is freed once
// the device is idle. A graph's own memory, which is made anew by each replay, is left to
// libcudart, and so is a named pool's, whose bounds are recorded.

static cudaError_t allocate_for_default_pool(void **pointer, size_t size, int ordinal, Site site) {
    g_auto(DeviceVisit) visit = device_visit(ordinal);
    MemoryRequest request = {.kind = ALLOCATION_PLAIN, .size = size, .is_of_default_pool = true};
    cudaError_t status = allocate(pointer, request, site);
    pools_note_use(ordinal);
    return status;
}

static cudaError_t allocate_from_pool(void **pointer, size_t size, cudaMemPool_t pool,
                                      cudaStream_t stream, Site site) {
    if (!call_device()->runs_nvidia_libraries)
        return pools_owner(pool) < 0 ? cudaErrorInvalidValue
               : stream_table_is_captured(stream)
                   ? CUDART(cudaMallocAsync, pointer, size, stream)
                   : allocate_for_default_pool(pointer, size, pools_owner(pool), site);
    cudaError_t status = CUDART(cudaMallocFromPoolAsync, pointer, size, pool, stream);
    if (status || !size || stream_table_is_captured(stream))
        return status;
    return allocate(
        pointer,
        (MemoryRequest){.kind = ALLOCATION_POOLED, .size = size, .address = (uint64_t)*pointer},
        site);
}

// A lone device need not be asked, and before CUDA 12.8 a GPU cannot be.
static int device_of(cudaStream_t stream) {
    StreamFacts facts = {.ordinal = call_device()->current()};
    if (call_device()->count() > 1 && call_device()->stream_describe)
        call_device()->stream_describe(stream, &facts);
#if CUDART_VERSION >= 12080
    else if (call_device()->count() > 1 && cudart_find("cudaStreamGetDevice"))
        CUDART(cudaStreamGetDevice, stream, &facts.ordinal);
#endif
    return facts.ordinal;
}

static cudaError_t allocate_in_order(void **pointer, size_t size, cudaStream_t stream, Site site) {
    if (stream_table_is_captured(stream))
        return HAND_ON(cudaErrorNotSupported, cudaMallocAsync, pointer, size, stream);
    int ordinal = device_of(stream);
    cudaMemPool_t pool = pools_chosen(ordinal);
    return pool ? allocate_from_pool(pointer, size, pool, stream, site)
                : allocate_for_default_pool(pointer, size, ordinal, site);
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream) {
    return SERVE_INTO(devPtr,
                      USING(hStream, allocate_in_order(devPtr, size, hStream, CALL_SITE())));
}

cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                    cudaStream_t stream) {
    return SERVE_INTO(ptr,
                      USING(stream, allocate_from_pool(ptr, size, memPool, stream, CALL_SITE())));
}

static cudaError_t free_in_order(void *pointer, cudaStream_t stream, Site site) {
    if (is_ours(pointer) && stream_table_is_captured(stream))
        return call_refuse_value("a capture can free only what a graph has allocated");
    return !pointer || (!forget_pooled(pointer, site) && is_ours(pointer))
               ? release(pointer, false, site)
               : note_free(HAND_ON(cudaErrorInvalidValue, cudaFreeAsync, pointer, stream));
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream) {
    return SERVE(USING(hStream, free_in_order(devPtr, hStream, CALL_SITE())));
}

static cudaError_t get_info(size_t *free_bytes, size_t *total_bytes) {
    size_t unwanted;
    checking_release_memory();
    return memory_info(free_bytes ? free_bytes : &unwanted, total_bytes ? total_bytes : &unwanted);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    return SERVE(get_info(free, total));
}

static cudaError_t describe_registered(struct cudaPointerAttributes *attributes) {
    if (call_device()->host_is_mapped(attributes->hostPointer)) {
        attributes->type = cudaMemoryTypeHost;
        attributes->device = call_device()->current();
        attributes->devicePointer = attributes->hostPointer;
    }
    return cudaSuccess;
}

static cudaError_t describe_pointer(struct cudaPointerAttributes *attributes, const void *pointer) {
    const Allocation *allocation = memory_find((uint64_t)pointer);
    *attributes = (struct cudaPointerAttributes){.type = cudaMemoryTypeUnregistered,
                                                 .device = cudaInvalidDeviceId,
                                                 .hostPointer = (void *)pointer};
    if (!allocation || allocation->kind == ALLOCATION_POOLED)
        return HAND_ON(describe_registered(attributes), cudaPointerGetAttributes, attributes,
                       pointer);
    attributes->type = allocation->kind == ALLOCATION_PINNED    ? cudaMemoryTypeHost
                       : allocation->kind == ALLOCATION_MANAGED ? cudaMemoryTypeManaged
                                                                : cudaMemoryTypeDevice;
    attributes->device = allocation->device;
    attributes->devicePointer = (void *)pointer;
    if (attributes->type == cudaMemoryTypeDevice)
        attributes->hostPointer = NULL;
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr) {
    return SERVE_INTO(attributes, describe_pointer(attributes, ptr));
}

// CUDA has these handles only for what its own cudaMalloc gave.
static cudaError_t refuse_sharing(const Allocation *allocation) {
    g_autofree char *label = allocation_label(allocation);
    error_set(
        call_error(), ERROR_CUDA,
        "%s is mapped so that it outlives a crash, and CUDA has no IPC handle for such memory",
        label);
    error_add_line(call_error(), "  Build the program with !nvcc to run it outside icuda, or share "
                                 "memory from cuMemCreate.");
    return cudaErrorNotSupported;
}

static cudaError_t share(cudaIpcMemHandle_t *handle, void *pointer, Site site) {
    const Allocation *allocation = memory_find((uint64_t)pointer);
    if (allocation && allocation->block)
        return refuse_sharing(allocation);
    return HAND_ON(cudart_refuse("cudaIpcGetMemHandle", site), cudaIpcGetMemHandle, handle,
                   pointer);
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *devPtr) {
    return SERVE_INTO(handle, share(handle, devPtr, CALL_SITE()));
}

static cudaError_t register_host(void *start, size_t bytes, unsigned flags) {
    cudaError_t status = HAND_ON(call_device()->host_register(start, bytes, flags),
                                 cudaHostRegister, start, bytes, flags);
    if (!status)
        reachable_note_registered(start, bytes);
    return status;
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned int flags) {
    return SERVE_INTO(ptr, register_host(ptr, size, flags));
}

static cudaError_t unregister_host(void *start) {
    cudaError_t status = HAND_ON(call_device()->host_unregister(start), cudaHostUnregister, start);
    if (!status)
        reachable_note_unregistered(start);
    return note_free(status);
}

cudaError_t cudaHostUnregister(void *ptr) {
    return SERVE_INTO(ptr, unregister_host(ptr));
}

static cudaError_t get_mapped_pointer(void **device_pointer, void *host_pointer, unsigned flags) {
    if (flags || !call_device()->host_is_mapped(host_pointer))
        return cudaErrorInvalidValue;
    *device_pointer = host_pointer;
    return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned int flags) {
    return SERVE_INTO(pDevice, HAND_ON(get_mapped_pointer(pDevice, pHost, flags),
                                       cudaHostGetDevicePointer, pDevice, pHost, flags));
}

// Under unified addressing, all pinned memory is both.
static cudaError_t get_host_flags(unsigned *flags, const void *pointer) {
    *flags = cudaHostAllocPortable | cudaHostAllocMapped;
    return call_device()->host_is_mapped(pointer) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaHostGetFlags(unsigned int *pFlags, void *pHost) {
    return SERVE_INTO(pFlags,
                      HAND_ON(get_host_flags(pFlags, pHost), cudaHostGetFlags, pFlags, pHost));
}
