// The runtime API's hints on where managed memory is to be. A device without libcudart shares the
// host's memory, so it has nothing to move, and only refuses what a GPU would.
#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/memory/memory.h"

static cudaError_t check_range(const void *pointer, size_t bytes) {
    const Allocation *allocation = memory_find((uint64_t)pointer);
    return allocation && allocation->kind == ALLOCATION_MANAGED &&
                   bytes <= allocation->address + allocation->size - (uint64_t)pointer
               ? cudaSuccess
               : call_refuse_value("the range is not within one cudaMallocManaged allocation");
}

static cudaError_t check_stream(cudaStream_t stream) {
    return call_only_queued(
        USING(stream, call_device()->stream_describe(stream, &(StreamFacts){0})));
}

static cudaError_t attach(cudaStream_t stream, const void *pointer, size_t bytes, unsigned flags) {
    cudaError_t status = check_range(pointer, bytes);
    if (status)
        return status;
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost && flags != cudaMemAttachSingle)
        return cudaErrorInvalidValue;
    if (bytes && bytes != memory_find((uint64_t)pointer)->size)
        return call_refuse_value("the length must be 0 or that of the whole allocation");
    if (flags == cudaMemAttachSingle && (!stream || stream == cudaStreamLegacy))
        return call_refuse_value("memory cannot be attached to the legacy default stream alone");
    return check_stream(stream);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *devPtr, size_t length,
                                     unsigned int flags) {
    return SERVE(HAND_ON(attach(stream, devPtr, length, flags), cudaStreamAttachMemAsync, stream,
                         devPtr, length, flags));
}

// `ordinal` may be cudaCpuDeviceId.
static cudaError_t prefetch(const void *pointer, size_t bytes, int ordinal, cudaStream_t stream) {
    cudaError_t status = check_range(pointer, bytes);
    if (!status && ordinal != cudaCpuDeviceId)
        status = call_check_ordinal(ordinal);
    return status ? status : check_stream(stream);
}

static cudaError_t prefetch_to(const void *pointer, size_t bytes, struct cudaMemLocation place,
                               unsigned flags, cudaStream_t stream) {
    if (flags || place.type == cudaMemLocationTypeInvalid)
        return cudaErrorInvalidValue;
    return prefetch(pointer, bytes,
                    place.type == cudaMemLocationTypeDevice ? place.id : cudaCpuDeviceId, stream);
}

static cudaError_t advise(const void *pointer, size_t bytes, enum cudaMemoryAdvise advice) {
    return advice >= cudaMemAdviseSetReadMostly && advice <= cudaMemAdviseUnsetAccessedBy
               ? call_only_queued(check_range(pointer, bytes))
               : cudaErrorInvalidValue;
}

cudaError_t NEW_FORM(cudaMemPrefetchAsync)(const void *devPtr, size_t count,
                                           struct cudaMemLocation location, unsigned int flags,
                                           cudaStream_t stream) {
    return SERVE(HAND_ON(prefetch_to(devPtr, count, location, flags, stream),
                         NEW_FORM(cudaMemPrefetchAsync), devPtr, count, location, flags, stream));
}

cudaError_t NEW_FORM(cudaMemAdvise)(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                                    struct cudaMemLocation location) {
    return SERVE(HAND_ON(advise(devPtr, count, advice), NEW_FORM(cudaMemAdvise), devPtr, count,
                         advice, location));
}

#if CUDART_VERSION < 13000
cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, int dstDevice,
                                 cudaStream_t stream) {
    return SERVE(HAND_ON(prefetch(devPtr, count, dstDevice, stream), cudaMemPrefetchAsync, devPtr,
                         count, dstDevice, stream));
}

cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                          int device) {
    return SERVE(
        HAND_ON(advise(devPtr, count, advice), cudaMemAdvise, devPtr, count, advice, device));
}
#endif
