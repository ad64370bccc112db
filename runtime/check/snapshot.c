#include "runtime/check/snapshot.h"

#include "runtime/base/numbers.h"
#include "runtime/check/activity.h"
#include "runtime/device/device.h"
#include "runtime/memory/pool.h"
#include "runtime/memory/workspace.h"

enum {
    ALIGNMENT_BYTES = 256,
    // Mapping memory takes longer than the whole rehearsal of a small launch.
    KEPT_BYTES = 1 << 20,
    LET_GO_US = 1000, // A block is released only when the kernel process has closed it too.
};

struct Snapshot {
    GPtrArray *allocations;
    cudaStream_t stream;
    uint64_t address, bytes;
};

static struct {
    uint64_t address;
    int device;
} kept;
static int64_t quiet_at_us; // When the device will have wiped the last large copy.

static uint64_t padded(const Allocation *allocation) {
    return round_up(allocation->size, ALIGNMENT_BYTES);
}

void snapshot_trim(void) {
    workspace_free(kept.address);
    kept.address = 0;
}

static uint64_t find_room(uint64_t bytes) {
    if (bytes > KEPT_BYTES)
        return workspace_allocate(bytes);
    if (kept.device != device_if_open()->current())
        snapshot_trim();
    kept.device = device_if_open()->current();
    if (!kept.address)
        kept.address = workspace_allocate(KEPT_BYTES);
    return kept.address;
}

static cudaError_t copy_all(const Snapshot *snapshot, bool restores) {
    cudaError_t status = cudaSuccess;
    uint64_t copy = snapshot->address;
    for (guint i = 0; !status && i < snapshot->allocations->len; i++) {
        const Allocation *allocation = snapshot->allocations->pdata[i];
        uint64_t to = restores ? allocation->address : copy;
        uint64_t from = restores ? copy : allocation->address;
        if (allocation->size)
            status = device_if_open()->copy((void *)to, (void *)from, allocation->size,
                                            snapshot->stream);
        copy += padded(allocation);
    }
    return status;
}

Snapshot *snapshot_take(const GPtrArray *allocations, uint64_t most_bytes, cudaStream_t stream) {
    uint64_t bytes = 0;
    for (guint i = 0; i < allocations->len; i++)
        bytes += padded(allocations->pdata[i]);
    uint64_t address = bytes && bytes <= most_bytes ? find_room(bytes) : 0;
    if (bytes && !address)
        return NULL;
    Snapshot *snapshot = g_new(Snapshot, 1);
    *snapshot =
        (Snapshot){g_ptr_array_copy((GPtrArray *)allocations, NULL, NULL), stream, address, bytes};
    if (copy_all(snapshot, false) || activity_finish_stream(stream))
        g_clear_pointer(&snapshot, snapshot_free);
    return snapshot;
}

cudaError_t snapshot_restore(const Snapshot *snapshot) {
    cudaError_t status = copy_all(snapshot, true);
    return status ? status : activity_finish_stream(snapshot->stream);
}

static void note_wipe(uint64_t bytes) {
    uint64_t rate = device_if_open()->wiped_bytes_per_us;
    if (rate)
        quiet_at_us =
            MAX(quiet_at_us, g_get_monotonic_time() + LET_GO_US) + (int64_t)(bytes / rate);
}

void snapshot_wait_for_quiet(void) {
    int64_t left_us = quiet_at_us - g_get_monotonic_time();
    if (left_us > 0)
        g_usleep((gulong)left_us);
}

void snapshot_free(Snapshot *snapshot) {
    if (!snapshot)
        return;
    if (snapshot->address != kept.address)
        workspace_free(snapshot->address);
    if (snapshot->bytes > POOL_SPARE_BYTES)
        note_wipe(snapshot->bytes);
    g_ptr_array_unref(snapshot->allocations);
    g_free(snapshot);
}
