// The runtime API's attributes of a stream. All are hints, which a device without libcudart only
// remembers.
#include "runtime/api/stream_attributes.h"

#include "runtime/api/call.h"
#include "runtime/api/cudart.h"

static const cudaStreamAttrID known[] = {
    cudaStreamAttributeAccessPolicyWindow, cudaStreamAttributeSynchronizationPolicy,
    cudaStreamAttributePriority, cudaStreamAttributeMemSyncDomainMap,
    cudaStreamAttributeMemSyncDomain};
enum { KNOWN_COUNT = G_N_ELEMENTS(known) };

typedef struct {
    cudaStreamAttrValue values[KNOWN_COUNT];
} Attributes;

static struct {
    GMutex lock;
    GHashTable *by_id; // Of Attributes.
} remembered;

static size_t index_of(cudaStreamAttrID attribute) {
    size_t index = 0;
    while (index < KNOWN_COUNT && known[index] != attribute)
        index++;
    return index;
}

// With the lock held.
static cudaError_t find(cudaStream_t stream, Attributes **attributes) {
    StreamFacts facts;
    cudaError_t status = call_device()->stream_describe(stream, &facts);
    if (status)
        return status;
    if (!remembered.by_id)
        remembered.by_id = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (!(*attributes = g_hash_table_lookup(remembered.by_id, GSIZE_TO_POINTER(facts.id)))) {
        *attributes = g_new0(Attributes, 1);
        (*attributes)->values[index_of(cudaStreamAttributeSynchronizationPolicy)].syncPolicy =
            cudaSyncPolicyAuto;
        g_hash_table_insert(remembered.by_id, GSIZE_TO_POINTER(facts.id), *attributes);
    }
    return cudaSuccess;
}

void stream_attributes_forget(cudaStream_t stream) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&remembered.lock);
    StreamFacts facts;
    if (remembered.by_id && !call_device()->stream_describe(stream, &facts))
        g_hash_table_remove(remembered.by_id, GSIZE_TO_POINTER(facts.id));
}

static cudaError_t get(cudaStream_t stream, cudaStreamAttrID attribute,
                       cudaStreamAttrValue *value) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&remembered.lock);
    Attributes *attributes;
    size_t index = index_of(attribute);
    cudaError_t status = index < KNOWN_COUNT ? find(stream, &attributes) : cudaErrorInvalidValue;
    if (!status)
        *value = attributes->values[index];
    return status;
}

// There is one priority, to which CUDA clamps all others.
static cudaError_t set(cudaStream_t stream, cudaStreamAttrID attribute,
                       const cudaStreamAttrValue *value) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&remembered.lock);
    Attributes *attributes;
    size_t index = index_of(attribute);
    cudaError_t status = index < KNOWN_COUNT ? find(stream, &attributes) : cudaErrorInvalidValue;
    if (!status && attribute != cudaStreamAttributePriority)
        attributes->values[index] = *value;
    return status;
}

static cudaError_t copy(cudaStream_t to, cudaStream_t from) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&remembered.lock);
    Attributes *target, *source;
    cudaError_t status = find(to, &target);
    if (!status && !(status = find(from, &source)))
        *target = *source;
    return status;
}

cudaError_t cudaStreamGetAttribute(cudaStream_t hStream, cudaStreamAttrID attr,
                                   cudaStreamAttrValue *value_out) {
    return SERVE_INTO(value_out,
                      USING(hStream, HAND_ON(get(hStream, attr, value_out), cudaStreamGetAttribute,
                                             hStream, attr, value_out)));
}

cudaError_t cudaStreamSetAttribute(cudaStream_t hStream, cudaStreamAttrID attr,
                                   const cudaStreamAttrValue *value) {
    return SERVE_INTO(value, USING(hStream, HAND_ON(set(hStream, attr, value),
                                                    cudaStreamSetAttribute, hStream, attr, value)));
}

cudaError_t cudaStreamCopyAttributes(cudaStream_t dst, cudaStream_t src) {
    return SERVE(
        USING(dst, USING(src, HAND_ON(copy(dst, src), cudaStreamCopyAttributes, dst, src))));
}
