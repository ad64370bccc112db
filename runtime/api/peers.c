// The runtime API's peer access. Without libcudart, the devices share the host's memory.
#include "runtime/api/call.h"
#include "runtime/api/cudart.h"
#include "runtime/check/reachable.h"

static GMutex lock;
static GHashTable *enabled; // Pairs of ordinals.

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
    *value = attribute == cudaDevP2PAttrAccessSupported ||
             attribute == cudaDevP2PAttrNativeAtomicSupported;
    return ordinal == peer ? cudaErrorInvalidDevice : check_pair(ordinal, peer);
}

cudaError_t cudaDeviceGetP2PAttribute(int *value, enum cudaDeviceP2PAttr attr, int srcDevice,
                                      int dstDevice) {
    return SERVE_INTO(value, HAND_ON(get_link(value, attr, srcDevice, dstDevice),
                                     cudaDeviceGetP2PAttribute, value, attr, srcDevice, dstDevice));
}

static cudaError_t set_access(int peer, bool is_wanted) {
    int ordinal = call_device()->current();
    cudaError_t status = peer == ordinal ? cudaErrorInvalidDevice : call_check_ordinal(peer);
    if (status)
        return status;
    void *pair = GINT_TO_POINTER(ordinal * call_device()->count() + peer);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!enabled)
        enabled = g_hash_table_new(NULL, NULL);
    if (is_wanted)
        return g_hash_table_add(enabled, pair) ? cudaSuccess : cudaErrorPeerAccessAlreadyEnabled;
    return g_hash_table_remove(enabled, pair) ? cudaSuccess : cudaErrorPeerAccessNotEnabled;
}

static cudaError_t note_access(cudaError_t status, int peer, bool is_enabled) {
    if (!status)
        reachable_note_peer(call_device()->current(), peer, is_enabled);
    return status;
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned int flags) {
    return SERVE(flags ? cudaErrorInvalidValue
                       : note_access(HAND_ON(set_access(peerDevice, true),
                                             cudaDeviceEnablePeerAccess, peerDevice, flags),
                                     peerDevice, true));
}

cudaError_t cudaDeviceDisablePeerAccess(int peerDevice) {
    return SERVE(
        note_access(HAND_ON(set_access(peerDevice, false), cudaDeviceDisablePeerAccess, peerDevice),
                    peerDevice, false));
}
