// The runtime API's memory pools. What cudaMallocAsync takes from a default pool is plain memory,
// so that it is checked and outlives a crash; the pool's counts and rights are kept for it here.
// Without libcudart, each device has its default pool alone.
#include "runtime/api/pools.h"

#include <stdatomic.h>

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/api/peers.h"
#include "runtime/memory/memory.h"

enum { REUSE_POLICIES = cudaMemPoolReuseAllowInternalDependencies + 1 };

typedef struct {
    _Atomic cudaMemPool_t handle; // NULL until a call has asked for it.
    _Atomic uint64_t most_used, most_reserved;
    atomic_bool may_be_replaced;
    // Only remembered, on a device without libcudart:
    _Atomic uint64_t release_threshold;
    atomic_bool forbids[REUSE_POLICIES];
} DefaultPool;

static DefaultPool pools[DEVICE_MAX_COUNT];

// Finding a pool

static cudaError_t own_handle(cudaMemPool_t *pool, int ordinal) {
    *pool = (cudaMemPool_t)&pools[ordinal];
    return cudaSuccess;
}

static cudaError_t find_default(cudaMemPool_t *pool, int ordinal) {
    cudaError_t status = call_check_ordinal(ordinal);
    if (!status)
        status = HAND_ON(own_handle(pool, ordinal), cudaDeviceGetDefaultMemPool, pool, ordinal);
    if (!status)
        pools[ordinal].handle = *pool;
    return status;
}

static cudaError_t find_current(cudaMemPool_t *pool, int ordinal) {
    cudaError_t status = find_default(pool, ordinal);
    return status ? status : HAND_ON(cudaSuccess, cudaDeviceGetMemPool, pool, ordinal);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *memPool, int device) {
    return SERVE_INTO(memPool, find_default(memPool, device));
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *memPool, int device) {
    return SERVE_INTO(memPool, find_current(memPool, device));
}

int pools_owner(cudaMemPool_t pool) {
    for (int ordinal = 0; pool && ordinal < call_device()->count(); ordinal++)
        if (pool == pools[ordinal].handle)
            return ordinal;
    return -1;
}

// For a device without libcudart.
static cudaError_t check_pool(cudaMemPool_t pool) {
    return pools_owner(pool) < 0 ? cudaErrorInvalidValue : cudaSuccess;
}

static cudaError_t choose(int ordinal, cudaMemPool_t pool) {
    cudaError_t status = call_check_ordinal(ordinal);
    if (status)
        return status;
    pools[ordinal].may_be_replaced = true;
    return HAND_ON(pools_owner(pool) == ordinal ? cudaSuccess : cudaErrorInvalidValue,
                   cudaDeviceSetMemPool, ordinal, pool);
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t memPool) {
    return SERVE(choose(device, memPool));
}

#if CUDART_VERSION >= 13000
static bool is_devices_own(const struct cudaMemLocation *place, enum cudaMemAllocationType type) {
    return place && place->type == cudaMemLocationTypeDevice && type == cudaMemAllocationTypePinned;
}

cudaError_t cudaMemGetDefaultMemPool(cudaMemPool_t *memPool, struct cudaMemLocation *location,
                                     enum cudaMemAllocationType type) {
    return SERVE_INTO(memPool, is_devices_own(location, type)
                                   ? find_default(memPool, location->id)
                                   : CUDART(cudaMemGetDefaultMemPool, memPool, location, type));
}

cudaError_t cudaMemGetMemPool(cudaMemPool_t *memPool, struct cudaMemLocation *location,
                              enum cudaMemAllocationType type) {
    return SERVE_INTO(memPool, is_devices_own(location, type)
                                   ? find_current(memPool, location->id)
                                   : CUDART(cudaMemGetMemPool, memPool, location, type));
}

cudaError_t cudaMemSetMemPool(struct cudaMemLocation *location, enum cudaMemAllocationType type,
                              cudaMemPool_t memPool) {
    return SERVE(is_devices_own(location, type)
                     ? choose(location->id, memPool)
                     : CUDART(cudaMemSetMemPool, location, type, memPool));
}
#endif

// libcudart is asked each time, as destroying the chosen pool brings back the default one.
cudaMemPool_t pools_chosen(int ordinal) {
    cudaMemPool_t pool;
    if (!pools[ordinal].may_be_replaced || find_current(&pool, ordinal))
        return NULL;
    return pool == pools[ordinal].handle ? NULL : pool;
}

// Attributes

static void raise_to(_Atomic uint64_t *most, uint64_t value) {
    for (uint64_t seen = *most; seen < value && !atomic_compare_exchange_weak(most, &seen, value);)
        continue;
}

void pools_note_use(int ordinal) {
    uint64_t bytes = memory_default_pool_bytes(ordinal);
    raise_to(&pools[ordinal].most_used, bytes);
    raise_to(&pools[ordinal].most_reserved, bytes);
}

static _Atomic uint64_t *watermark(int owner, enum cudaMemPoolAttr attribute) {
    return attribute == cudaMemPoolAttrUsedMemHigh       ? &pools[owner].most_used
           : attribute == cudaMemPoolAttrReservedMemHigh ? &pools[owner].most_reserved
                                                         : NULL;
}

static bool is_current_count(enum cudaMemPoolAttr attribute) {
    return attribute == cudaMemPoolAttrUsedMemCurrent ||
           attribute == cudaMemPoolAttrReservedMemCurrent;
}

static bool is_policy(enum cudaMemPoolAttr attribute) {
    return attribute >= cudaMemPoolReuseFollowEventDependencies && (int)attribute < REUSE_POLICIES;
}

// These two are what libcudart would do for a pool from which it has given nothing.

static cudaError_t write_own(int owner, enum cudaMemPoolAttr attribute, const void *value) {
    if (owner < 0)
        return cudaErrorInvalidValue;
    if (is_policy(attribute))
        pools[owner].forbids[attribute] = !*(const int *)value;
    else if (attribute == cudaMemPoolAttrReleaseThreshold)
        pools[owner].release_threshold = *(const uint64_t *)value;
    else if (!watermark(owner, attribute) || *(const uint64_t *)value)
        return cudaErrorInvalidValue;
    return cudaSuccess;
}

static cudaError_t read_own(int owner, enum cudaMemPoolAttr attribute, void *value) {
    if (owner < 0)
        return cudaErrorInvalidValue;
    if (is_policy(attribute))
        *(int *)value = !pools[owner].forbids[attribute];
    else if (attribute == cudaMemPoolAttrReleaseThreshold)
        *(uint64_t *)value = pools[owner].release_threshold;
    else if (watermark(owner, attribute) || is_current_count(attribute))
        *(uint64_t *)value = 0;
    else
        return cudaErrorInvalidValue;
    return cudaSuccess;
}

static cudaError_t set_attribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value) {
    int owner = pools_owner(pool);
    cudaError_t status = HAND_ON(write_own(owner, attribute, value), cudaMemPoolSetAttribute, pool,
                                 attribute, value);
    if (!status && owner >= 0 && watermark(owner, attribute))
        *watermark(owner, attribute) = memory_default_pool_bytes(owner);
    return status;
}

static cudaError_t get_attribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value) {
    int owner = pools_owner(pool);
    cudaError_t status =
        HAND_ON(read_own(owner, attribute, value), cudaMemPoolGetAttribute, pool, attribute, value);
    if (status || owner < 0)
        return status;
    pools_note_use(owner); // An earlier worker's memory counts too.
    if (watermark(owner, attribute))
        *(uint64_t *)value += *watermark(owner, attribute);
    else if (is_current_count(attribute))
        *(uint64_t *)value += memory_default_pool_bytes(owner);
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value) {
    return SERVE_INTO(value, set_attribute(memPool, attr, value));
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value) {
    return SERVE_INTO(value, get_attribute(memPool, attr, value));
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t minBytesToKeep) {
    return SERVE(HAND_ON(check_pool(memPool), cudaMemPoolTrimTo, memPool, minBytesToKeep));
}

// Access

// For a device without libcudart.
static cudaError_t check_reader(cudaMemPool_t pool, const struct cudaMemLocation *reader) {
    return reader->type == cudaMemLocationTypeDevice && !call_check_ordinal(reader->id)
               ? check_pool(pool)
               : cudaErrorInvalidValue;
}

// The same, for a right that is asked for. A pool's own device always has every right.
static cudaError_t check_right(cudaMemPool_t pool, const struct cudaMemAccessDesc *right) {
    bool may_lose = right->location.id != pools_owner(pool);
    return right->flags == cudaMemAccessFlagsProtReadWrite ||
                   (right->flags == cudaMemAccessFlagsProtNone && may_lose)
               ? check_reader(pool, &right->location)
               : cudaErrorInvalidValue;
}

// A default pool's memory shares its pages with other memory, so they cannot be made read-only.
static cudaError_t refuse_read_only(void) {
    error_set(call_error(), ERROR_CUDA,
              "icuda cannot keep another device from writing a default pool's memory");
    error_add_line(call_error(), "  Ask for cudaMemAccessFlagsProtReadWrite.");
    return cudaErrorNotSupported;
}

static cudaError_t set_access(cudaMemPool_t pool, const struct cudaMemAccessDesc *list,
                              size_t count) {
    int owner = pools_owner(pool);
    for (size_t i = 0; owner >= 0 && i < count; i++)
        if (list[i].flags == cudaMemAccessFlagsProtRead)
            return refuse_read_only();
    cudaError_t status = cudaSuccess;
    for (size_t i = 0; !status && i < count; i++) {
        const struct cudaMemLocation *reader = &list[i].location;
        status = HAND_ON(check_right(pool, &list[i]), cudaMemPoolSetAccess, pool, &list[i], 1);
        if (!status && owner >= 0 && reader->type == cudaMemLocationTypeDevice &&
            reader->id != owner)
            status =
                peers_open_pool(owner, reader->id, list[i].flags != cudaMemAccessFlagsProtNone);
    }
    return status;
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t memPool, const struct cudaMemAccessDesc *descList,
                                 size_t count) {
    return SERVE_INTO(descList, set_access(memPool, descList, count));
}

static cudaError_t get_access(enum cudaMemAccessFlags *flags, cudaMemPool_t pool,
                              const struct cudaMemLocation *reader) {
    cudaError_t status = check_reader(pool, reader);
    if (status)
        return status;
    int owner = pools_owner(pool);
    bool is_open = reader->id == owner || memory_choices()->pool_peers[reader->id] >> owner & 1;
    *flags = is_open ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone;
    return cudaSuccess;
}

cudaError_t cudaMemPoolGetAccess(enum cudaMemAccessFlags *flags, cudaMemPool_t memPool,
                                 struct cudaMemLocation *location) {
    return SERVE_INTO(flags && location, HAND_ON(get_access(flags, memPool, location),
                                                 cudaMemPoolGetAccess, flags, memPool, location));
}
