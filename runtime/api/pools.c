// The runtime API's memory pools. Without libcudart, each device has its default pool alone, whose
// memory is ordinary memory and so is never held back for reuse.
#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/memory/memory.h"

struct CUmemPoolHandle_st {
    uint64_t release_threshold;
};

static struct CUmemPoolHandle_st pools[DEVICE_MAX_COUNT];

static cudaError_t find_pool(cudaMemPool_t *pool, int ordinal) {
    cudaError_t status = call_check_ordinal(ordinal);
    *pool = status ? NULL : &pools[ordinal];
    return status;
}

// -1 if `pool` is none of ours.
static int owner_of(cudaMemPool_t pool) {
    for (int ordinal = 0; ordinal < call_device()->count(); ordinal++)
        if (pool == &pools[ordinal])
            return ordinal;
    return -1;
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *memPool, int device) {
    return SERVE_INTO(
        memPool, HAND_ON(find_pool(memPool, device), cudaDeviceGetDefaultMemPool, memPool, device));
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *memPool, int device) {
    return SERVE_INTO(memPool,
                      HAND_ON(find_pool(memPool, device), cudaDeviceGetMemPool, memPool, device));
}

static cudaError_t check_attribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute) {
    if (owner_of(pool) < 0)
        return cudaErrorInvalidValue;
    return attribute == cudaMemPoolAttrReleaseThreshold ? cudaSuccess : cudaErrorNotSupported;
}

static cudaError_t set_attribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute,
                                 const uint64_t *value) {
    cudaError_t status = check_attribute(pool, attribute);
    if (!status)
        pool->release_threshold = *value;
    return status;
}

static cudaError_t get_attribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute,
                                 uint64_t *value) {
    cudaError_t status = check_attribute(pool, attribute);
    if (!status)
        *value = pool->release_threshold;
    return status;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value) {
    return SERVE_INTO(value, HAND_ON(set_attribute(memPool, attr, value), cudaMemPoolSetAttribute,
                                     memPool, attr, value));
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value) {
    return SERVE_INTO(value, HAND_ON(get_attribute(memPool, attr, value), cudaMemPoolGetAttribute,
                                     memPool, attr, value));
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t minBytesToKeep) {
    return SERVE(HAND_ON(owner_of(memPool) < 0 ? cudaErrorInvalidValue : cudaSuccess,
                         cudaMemPoolTrimTo, memPool, minBytesToKeep));
}

// The pool's memory is ordinary memory, which another device reaches by peer access.
static cudaError_t grant(int owner, const struct cudaMemAccessDesc *access) {
    int reader = access->location.id;
    if (access->location.type != cudaMemLocationTypeDevice || call_check_ordinal(reader))
        return cudaErrorInvalidValue;
    if (reader == owner || access->flags == cudaMemAccessFlagsProtNone ||
        memory_choices()->peers[reader] >> owner & 1)
        return cudaSuccess;
    g_auto(DeviceVisit) visit = device_visit(reader);
    return cudaDeviceEnablePeerAccess(owner, 0);
}

static cudaError_t set_access(cudaMemPool_t pool, const struct cudaMemAccessDesc *list,
                              size_t count) {
    cudaError_t status = owner_of(pool) < 0 ? cudaErrorInvalidValue : cudaSuccess;
    for (size_t i = 0; !status && i < count; i++)
        status = grant(owner_of(pool), &list[i]);
    return status;
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t memPool, const struct cudaMemAccessDesc *descList,
                                 size_t count) {
    return SERVE_INTO(descList, HAND_ON(set_access(memPool, descList, count), cudaMemPoolSetAccess,
                                        memPool, descList, count));
}
