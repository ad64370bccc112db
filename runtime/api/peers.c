// The runtime API's peer access. Without libcudart, the devices share the host's memory.
#include "runtime/api/peers.h"

#include <stdatomic.h>

#include "runtime/api/api.h"
#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/memory/memory.h"

static GMutex lock;

static cudaError_t check_pair(int ordinal, int peer) {
    cudaError_t status = call_check_ordinal(ordinal);
    return status ? status : call_check_ordinal(peer);
}

static cudaError_t can_access(int *can, int ordinal, int peer) {
    *can = ordinal != peer;
    return check_pair(ordinal, peer);
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice) {
    return SERVE_INTO(canAccessPeer,
                      HAND_ON(can_access(canAccessPeer, device, peerDevice),
                              cudaDeviceCanAccessPeer, canAccessPeer, device, peerDevice));
}

static cudaError_t get_link(int *value, enum cudaDeviceP2PAttr attribute, int ordinal, int peer) {
    enum { LAST_ATTRIBUTE = cudaDevP2PAttrCudaArrayAccessSupported + (CUDART_VERSION >= 13000) };
    if (attribute < cudaDevP2PAttrPerformanceRank || (int)attribute > LAST_ATTRIBUTE)
        return cudaErrorInvalidValue;
    *value = attribute == cudaDevP2PAttrAccessSupported ||
             attribute == cudaDevP2PAttrNativeAtomicSupported;
    return ordinal == peer ? cudaErrorInvalidDevice : check_pair(ordinal, peer);
}

cudaError_t cudaDeviceGetP2PAttribute(int *value, enum cudaDeviceP2PAttr attr, int srcDevice,
                                      int dstDevice) {
    return SERVE_INTO(value, HAND_ON(get_link(value, attr, srcDevice, dstDevice),
                                     cudaDeviceGetP2PAttribute, value, attr, srcDevice, dstDevice));
}

// For a device without libcudart, which would say these things.
static cudaError_t check_change(int peer, bool is_wanted) {
    int ordinal = call_device()->current();
    if (peer == ordinal)
        return cudaErrorInvalidDevice;
    if ((memory_choices()->peers[ordinal] >> peer & 1) != is_wanted)
        return cudaSuccess;
    return is_wanted ? cudaErrorPeerAccessAlreadyEnabled : cudaErrorPeerAccessNotEnabled;
}

// Sets the bit for `peer` among the current device's `rights`. The device itself opens all the
// peer's memory for either kind of right, and the checks tell them apart.
static cudaError_t set_right(uint64_t *rights, const uint64_t *other_kind, int peer,
                             bool is_wanted) {
    int ordinal = call_device()->current();
    uint64_t bit = UINT64_C(1) << peer;
    cudaError_t status = call_device()->allow_peer(peer, is_wanted || other_kind[ordinal] & bit);
    if (!status)
        rights[ordinal] = is_wanted ? rights[ordinal] | bit : rights[ordinal] & ~bit;
    return status;
}

cudaError_t peers_open_pool(int owner, int reader, bool is_open) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_auto(DeviceVisit) visit = device_visit(reader);
    Choices *choices = memory_choices();
    return visit.status ? visit.status
                        : set_right(choices->pool_peers, choices->peers, owner, is_open);
}

static cudaError_t set_access(int peer, bool is_wanted) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    cudaError_t status = call_check_ordinal(peer);
    if (!status)
        status = is_wanted ? HAND_ON(check_change(peer, true), cudaDeviceEnablePeerAccess, peer, 0)
                           : HAND_ON(check_change(peer, false), cudaDeviceDisablePeerAccess, peer);
    Choices *choices = memory_choices();
    return status ? status : set_right(choices->peers, choices->pool_peers, peer, is_wanted);
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned int flags) {
    return SERVE(flags ? cudaErrorInvalidValue : set_access(peerDevice, true));
}

cudaError_t cudaDeviceDisablePeerAccess(int peerDevice) {
    return SERVE(set_access(peerDevice, false));
}

static void restore_peers(int ordinal) {
    uint64_t *peers = &memory_choices()->peers[ordinal], wanted = *peers;
    uint64_t pools = memory_choices()->pool_peers[ordinal];
    *peers = 0;
    if (!(wanted | pools) || !device_get(NULL) || call_device()->select(ordinal) != cudaSuccess)
        return;
    for (int peer = 0; peer < call_device()->count(); peer++) {
        if (wanted >> peer & 1)
            set_access(peer, true);
        if (pools >> peer & 1)
            peers_open_pool(peer, ordinal, true);
    }
    error_clear(call_error()); // A kernel that needs what was refused says so.
    call_device()->select(0);
}

void api_restore_choices(void) {
    static atomic_bool is_restored;
    if (atomic_exchange(&is_restored, true))
        return;
    for (int ordinal = 0; ordinal < DEVICE_MAX_COUNT; ordinal++)
        restore_peers(ordinal);
    if (memory_choices()->device && device_get(NULL))
        call_device()->select(memory_choices()->device);
}
