// The runtime API's copies, memsets and symbols: each call is a Transfer.
#include "runtime/api/foreign.h"
#include "runtime/api/registration.h"
#include "runtime/api/transfer.h"
#include "runtime/launch/module.h"
#include "runtime/memory/memory.h"

static cudaError_t copy_2d(Transfer transfer, void *to, size_t to_pitch, const void *from,
                           size_t from_pitch, size_t width, size_t height,
                           enum cudaMemcpyKind kind) {
    transfer.to = (Region){.start = to, .pitch = to_pitch};
    transfer.from = (Region){.start = from, .pitch = from_pitch};
    transfer.extent = (struct cudaExtent){width, height, 1};
    transfer.kind = kind;
    return transfer_copy(&transfer);
}

static cudaError_t copy(Transfer transfer, void *to, const void *from, size_t bytes,
                        enum cudaMemcpyKind kind) {
    return copy_2d(transfer, to, bytes, from, bytes, bytes, 1, kind);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
    return SERVE(copy(AT_ONCE, dst, src, count, kind));
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return SERVE(copy(QUEUED_ON(stream), dst, src, count, kind));
}

cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                         size_t height, enum cudaMemcpyKind kind) {
    return SERVE(copy_2d(AT_ONCE, dst, dpitch, src, spitch, width, height, kind));
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
    return SERVE(copy_2d(QUEUED_ON(stream), dst, dpitch, src, spitch, width, height, kind));
}

// Unless it is async, a copy between devices comes after all earlier work on both, and before all
// later work.
static cudaError_t begin_between(const Transfer *transfer, int to_device, int from_device) {
    cudaError_t status = call_check_ordinal(to_device);
    if (status || (status = call_check_ordinal(from_device)) || transfer->async)
        return status;
    status = device_wait_for(from_device);
    return status ? status : device_wait_for(to_device);
}

static cudaError_t wait_unless_async(const Transfer *transfer, cudaError_t status) {
    return status || transfer->async ? status : call_device()->stream_synchronize(transfer->stream);
}

static cudaError_t copy_peer(Transfer transfer, void *to, int to_device, const void *from,
                             int from_device, size_t bytes) {
    cudaError_t status = begin_between(&transfer, to_device, from_device);
    if (!status)
        status = copy(transfer, to, from, bytes, cudaMemcpyDeviceToDevice);
    return wait_unless_async(&transfer, status);
}

cudaError_t cudaMemcpyPeer(void *dst, int dstDevice, const void *src, int srcDevice, size_t count) {
    return SERVE(copy_peer(AT_ONCE, dst, dstDevice, src, srcDevice, count));
}

cudaError_t cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src, int srcDevice,
                                size_t count, cudaStream_t stream) {
    return SERVE(copy_peer(QUEUED_ON(stream), dst, dstDevice, src, srcDevice, count));
}

static Region region_at(struct cudaPitchedPtr box, struct cudaPos corner) {
    size_t slice_pitch = box.pitch * box.ysize;
    size_t offset = corner.z * slice_pitch + corner.y * box.pitch + corner.x;
    return (Region){box.ptr ? (void *)((uint64_t)box.ptr + offset) : NULL, box.pitch, slice_pitch};
}

static cudaError_t copy_box(Transfer transfer, const struct cudaMemcpy3DParms *copy) {
    size_t rows = MIN(copy->dstPtr.ysize, copy->srcPtr.ysize);
    if (copy->extent.width && copy->extent.depth > 1 && rows < copy->extent.height) {
        error_set(call_error(), ERROR_CUDA, "slices of %zu rows do not fit in a ysize of %zu",
                  copy->extent.height, rows);
        return cudaErrorInvalidPitchValue;
    }
    transfer.to = region_at(copy->dstPtr, copy->dstPos);
    transfer.from = region_at(copy->srcPtr, copy->srcPos);
    transfer.extent = copy->extent;
    transfer.kind = copy->kind;
    return transfer_copy(&transfer);
}

static cudaError_t copy_3d(Transfer transfer, const struct cudaMemcpy3DParms *copy) {
    if (!copy->srcArray && !copy->dstArray)
        return copy_box(transfer, copy);
    transfer_note_unseen(copy->dstPtr.ptr);
    return wait_unless_async(&transfer, CUDART(cudaMemcpy3DAsync, copy, transfer.stream));
}

static cudaError_t copy_3d_peer(Transfer transfer, const struct cudaMemcpy3DPeerParms *copy) {
    cudaError_t status = begin_between(&transfer, copy->dstDevice, copy->srcDevice);
    if (status)
        return status;
    if (copy->srcArray || copy->dstArray) {
        transfer_note_unseen(copy->dstPtr.ptr);
        return wait_unless_async(&transfer, CUDART(cudaMemcpy3DPeerAsync, copy, transfer.stream));
    }
    struct cudaMemcpy3DParms box = {.srcPos = copy->srcPos,
                                    .srcPtr = copy->srcPtr,
                                    .dstPos = copy->dstPos,
                                    .dstPtr = copy->dstPtr,
                                    .extent = copy->extent,
                                    .kind = cudaMemcpyDefault};
    return wait_unless_async(&transfer, copy_box(transfer, &box));
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *p) {
    return SERVE(p ? copy_3d(AT_ONCE, p) : cudaErrorInvalidValue);
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *p, cudaStream_t stream) {
    return SERVE(p ? copy_3d(QUEUED_ON(stream), p) : cudaErrorInvalidValue);
}

cudaError_t cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *p) {
    return SERVE(p ? copy_3d_peer(AT_ONCE, p) : cudaErrorInvalidValue);
}

cudaError_t cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *p, cudaStream_t stream) {
    return SERVE(p ? copy_3d_peer(QUEUED_ON(stream), p) : cudaErrorInvalidValue);
}

// Memsets

static cudaError_t fill_3d(Transfer transfer, struct cudaPitchedPtr box, int byte,
                           struct cudaExtent extent) {
    transfer.to = region_at(box, (struct cudaPos){0, 0, 0});
    transfer.extent = extent;
    return transfer_fill(&transfer, byte);
}

static cudaError_t fill_2d(Transfer transfer, void *to, size_t pitch, int byte, size_t width,
                           size_t height) {
    return fill_3d(transfer, (struct cudaPitchedPtr){to, pitch, width, height}, byte,
                   (struct cudaExtent){width, height, 1});
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count) {
    return SERVE(fill_2d(AT_ONCE, devPtr, count, value, count, 1));
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    return SERVE(fill_2d(QUEUED_ON(stream), devPtr, count, value, count, 1));
}

cudaError_t cudaMemset2D(void *devPtr, size_t pitch, int value, size_t width, size_t height) {
    return SERVE(fill_2d(AT_ONCE, devPtr, pitch, value, width, height));
}

cudaError_t cudaMemset2DAsync(void *devPtr, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
    return SERVE(fill_2d(QUEUED_ON(stream), devPtr, pitch, value, width, height));
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr pitchedDevPtr, int value, struct cudaExtent extent) {
    return SERVE(fill_3d(AT_ONCE, pitchedDevPtr, value, extent));
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr pitchedDevPtr, int value,
                              struct cudaExtent extent, cudaStream_t stream) {
    return SERVE(fill_3d(QUEUED_ON(stream), pitchedDevPtr, value, extent));
}

// Symbols

typedef struct {
    void *start;
    size_t bytes;
    const Allocation *storage; // NULL for a library's variable.
} Symbol;

static cudaError_t find_symbol(const void *symbol, Symbol *found) {
    *found = (Symbol){0};
    if (registration_is_foreign(symbol)) {
        cudaError_t status = HAND_ON(foreign_refuse(), cudaGetSymbolAddress, &found->start, symbol);
        return status ? status : CUDART(cudaGetSymbolSize, &found->bytes, symbol);
    }
    const Allocation *storage;
    cudaError_t status = module_find_variable(symbol, &storage, call_error());
    if (!status)
        *found = (Symbol){(void *)storage->address, storage->size, storage};
    return status;
}

// `host_kind` is the direction that has the host at the other end.
static cudaError_t find_in_symbol(const void *symbol, size_t offset, enum cudaMemcpyKind kind,
                                  enum cudaMemcpyKind host_kind, void **address) {
    Symbol found;
    cudaError_t status = find_symbol(symbol, &found);
    if (status)
        return status;
    if (kind != host_kind && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    if (offset > found.bytes) {
        error_set(call_error(), ERROR_INVALID_ACCESS,
                  "offset %zu is past the end of %s, which has %zu bytes", offset,
                  found.storage ? found.storage->name : "the symbol", found.bytes);
        return cudaErrorInvalidValue;
    }
    *address = (char *)found.start + offset;
    return cudaSuccess;
}

static cudaError_t copy_to_symbol(Transfer transfer, const void *symbol, const void *from,
                                  size_t bytes, size_t offset, enum cudaMemcpyKind kind) {
    void *to = NULL;
    cudaError_t status = find_in_symbol(symbol, offset, kind, cudaMemcpyHostToDevice, &to);
    return status ? status : copy(transfer, to, from, bytes, kind);
}

static cudaError_t copy_from_symbol(Transfer transfer, void *to, const void *symbol, size_t bytes,
                                    size_t offset, enum cudaMemcpyKind kind) {
    void *from = NULL;
    cudaError_t status = find_in_symbol(symbol, offset, kind, cudaMemcpyDeviceToHost, &from);
    return status ? status : copy(transfer, to, from, bytes, kind);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count, size_t offset,
                               enum cudaMemcpyKind kind) {
    return SERVE(copy_to_symbol(AT_ONCE, symbol, src, count, offset, kind));
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *src, size_t count,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return SERVE(copy_to_symbol(QUEUED_ON(stream), symbol, src, count, offset, kind));
}

cudaError_t cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset,
                                 enum cudaMemcpyKind kind) {
    return SERVE(copy_from_symbol(AT_ONCE, dst, symbol, count, offset, kind));
}

cudaError_t cudaMemcpyFromSymbolAsync(void *dst, const void *symbol, size_t count, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream) {
    return SERVE(copy_from_symbol(QUEUED_ON(stream), dst, symbol, count, offset, kind));
}

// libcudart does not know our symbols, so a graph's node is given the address.
static cudaError_t find_for_node(const void *symbol, size_t offset, size_t bytes,
                                 enum cudaMemcpyKind kind, bool writes, void **address) {
    cudaError_t status = find_in_symbol(
        symbol, offset, kind, writes ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost, address);
    const Allocation *storage = status ? NULL : memory_find((uint64_t)*address - offset);
    if (storage && bytes > storage->size - offset)
        return cudaErrorInvalidValue;
    if (writes)
        module_note_write(storage, false);
    return status;
}

// `call` is the same for plain memory, at the `address` in the caller's `symbol`.
#define SERVE_FOR_NODE(writes, call)                                                               \
    void *address = NULL;                                                                          \
    cudaError_t status = SERVE(find_for_node(symbol, offset, count, kind, writes, &address));      \
    return status ? status : (call)

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                           const cudaGraphNode_t *pDependencies,
                                           size_t numDependencies, const void *symbol,
                                           const void *src, size_t count, size_t offset,
                                           enum cudaMemcpyKind kind) {
    SERVE_FOR_NODE(true, SERVE(CUDART(cudaGraphAddMemcpyNode1D, pGraphNode, graph, pDependencies,
                                      numDependencies, address, src, count, kind)));
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                             const cudaGraphNode_t *pDependencies,
                                             size_t numDependencies, void *dst, const void *symbol,
                                             size_t count, size_t offset,
                                             enum cudaMemcpyKind kind) {
    SERVE_FOR_NODE(false, SERVE(CUDART(cudaGraphAddMemcpyNode1D, pGraphNode, graph, pDependencies,
                                       numDependencies, dst, address, count, kind)));
}

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void *symbol,
                                                 const void *src, size_t count, size_t offset,
                                                 enum cudaMemcpyKind kind) {
    SERVE_FOR_NODE(true,
                   SERVE(CUDART(cudaGraphMemcpyNodeSetParams1D, node, address, src, count, kind)));
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void *dst,
                                                   const void *symbol, size_t count, size_t offset,
                                                   enum cudaMemcpyKind kind) {
    SERVE_FOR_NODE(false,
                   SERVE(CUDART(cudaGraphMemcpyNodeSetParams1D, node, dst, address, count, kind)));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t hGraphExec,
                                                     cudaGraphNode_t node, const void *symbol,
                                                     const void *src, size_t count, size_t offset,
                                                     enum cudaMemcpyKind kind) {
    SERVE_FOR_NODE(true,
                   cudaGraphExecMemcpyNodeSetParams1D(hGraphExec, node, address, src, count, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t hGraphExec,
                                                       cudaGraphNode_t node, void *dst,
                                                       const void *symbol, size_t count,
                                                       size_t offset, enum cudaMemcpyKind kind) {
    SERVE_FOR_NODE(false,
                   cudaGraphExecMemcpyNodeSetParams1D(hGraphExec, node, dst, address, count, kind));
}

static cudaError_t get_symbol_address(void **address, const void *symbol) {
    Symbol found;
    cudaError_t status = find_symbol(symbol, &found);
    if (status)
        return status;
    module_note_write(found.storage, false); // From now on any kernel can write it.
    *address = found.start;
    return cudaSuccess;
}

cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol) {
    return SERVE_INTO(devPtr, get_symbol_address(devPtr, symbol));
}

static cudaError_t get_symbol_size(size_t *size, const void *symbol) {
    Symbol found;
    cudaError_t status = find_symbol(symbol, &found);
    if (!status)
        *size = found.bytes;
    return status;
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
    return SERVE_INTO(size, get_symbol_size(size, symbol));
}
