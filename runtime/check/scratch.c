#include "runtime/check/scratch.h"

#include <string.h>

#include "runtime/check/bounds_table.h"
#include "runtime/check/reachable.h"
#include "runtime/memory/memory.h"

enum { COUNTED_AT = 2 * BOUNDS_TABLE_BYTES, FIRST_RANGE_BYTES = 1 << 16 };

// Device memory, which a stray cudaFree may have released.
typedef struct {
    uint64_t address, bytes, serial;
} Buffer;

struct Scratch {
    GMutex lock;
    // A twin that may write anywhere has a table of its own, or going from it to a rehearsal would
    // change the entry of every allocation.
    BoundsTable tables[2], *table;
    Buffer room; // For both tables, with the set of counted threads after them.
    Buffer list;
    TwinSignals *signals;
    GArray *reachable, *ranges; // Of ReachableRange and TwinRange, in step.
    bool list_is_stale;
};

Scratch *scratch_acquire(void) {
    static GMutex lock;
    static GHashTable *by_device;
    void *key = GINT_TO_POINTER(device_if_open()->current());
    g_mutex_lock(&lock);
    by_device = by_device ? by_device : g_hash_table_new(NULL, NULL);
    Scratch *scratch = g_hash_table_lookup(by_device, key);
    if (!scratch)
        g_hash_table_insert(by_device, key, scratch = g_new0(Scratch, 1));
    g_mutex_unlock(&lock);
    g_mutex_lock(&scratch->lock);
    return scratch;
}

void scratch_release(Scratch *scratch) {
    g_mutex_unlock(&scratch->lock);
}

TwinSignals *scratch_signals(const Scratch *scratch) {
    return scratch->signals;
}

static bool is_live(const Buffer *buffer) {
    const Allocation *allocation = buffer->address ? memory_find(buffer->address) : NULL;
    return allocation && allocation->serial == buffer->serial;
}

static cudaError_t renew(Buffer *buffer, uint64_t bytes, Error *err) {
    cudaError_t status = is_live(buffer) ? memory_free(buffer->address, 0, err) : cudaSuccess;
    *buffer = (Buffer){.bytes = bytes};
    MemoryRequest request = {.kind = ALLOCATION_INTERNAL, .size = bytes};
    if (!status && !(status = memory_allocate(&request, &buffer->address, err)))
        buffer->serial = memory_find(buffer->address)->serial;
    return status;
}

static cudaError_t open_room(Scratch *scratch, cudaStream_t stream, Error *err) {
    cudaError_t status = renew(&scratch->room, COUNTED_AT + TWIN_COUNTED_BYTES, err);
    if (status)
        return status;
    scratch->tables[0].address = scratch->tables[1].address = 0;
    g_clear_pointer(&scratch->ranges, g_array_unref);
    scratch->ranges = g_array_new(false, false, sizeof(TwinRange));
    return device_if_open()->fill((void *)(scratch->room.address + COUNTED_AT), 0,
                                  TWIN_COUNTED_BYTES, stream);
}

static cudaError_t use_table(Scratch *scratch, size_t index, cudaStream_t stream) {
    BoundsTable *table = &scratch->tables[index];
    scratch->list_is_stale |= table != scratch->table || !table->address;
    scratch->table = table;
    if (table->address)
        return cudaSuccess;
    return bounds_table_open(table, scratch->room.address + index * BOUNDS_TABLE_BYTES, stream);
}

static cudaError_t clear_signals(Scratch *scratch, cudaStream_t stream) {
    const Device *device = device_if_open();
    cudaError_t status = cudaSuccess;
    uint64_t address = (uint64_t)scratch->signals;
    if (!address)
        status = device->pinned_allocate(sizeof(TwinSignals), 0, &address);
    else if (scratch->signals->found)
        status = device->fill((void *)(scratch->room.address + COUNTED_AT), 0, TWIN_COUNTED_BYTES,
                              stream);
    if (!status)
        scratch->signals = memset((void *)address, 0, sizeof(TwinSignals));
    return status;
}

// An empty range comes first, so that the twin's search always has one to land on.
static GArray *list_ranges(GArray *reachable, const GPtrArray *writable) {
    g_autoptr(GHashTable) allowed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; writable && i < writable->len; i++)
        g_hash_table_add(allowed, writable->pdata[i]);
    g_array_prepend_vals(reachable, &(ReachableRange){0}, 1);
    GArray *ranges = g_array_sized_new(false, false, sizeof(TwinRange), reachable->len);
    for (guint i = 0; i < reachable->len; i++) {
        ReachableRange from = g_array_index(reachable, ReachableRange, i);
        TwinRange range = {from.begin, from.end,
                           !writable || g_hash_table_contains(allowed, from.allocation), 0};
        g_array_append_val(ranges, range);
    }
    return ranges;
}

// Memory that is no allocation is left to the search of the list.
static cudaError_t send_table(Scratch *scratch, cudaStream_t stream) {
    g_autoptr(GArray) allocations = g_array_new(false, false, sizeof(SlotBounds));
    for (guint i = 0; i < scratch->ranges->len; i++) {
        TwinRange range = g_array_index(scratch->ranges, TwinRange, i);
        SlotBounds bounds = {range.begin | (range.is_writable ? 0 : TWIN_READ_ONLY), range.end};
        if (g_array_index(scratch->reachable, ReachableRange, i).allocation)
            g_array_append_val(allocations, bounds);
    }
    return bounds_table_update(scratch->table, allocations, stream);
}

static cudaError_t send_list(Scratch *scratch, cudaStream_t stream, Error *err) {
    size_t bytes = scratch->ranges->len * sizeof(TwinRange);
    cudaError_t status = cudaSuccess;
    if (!is_live(&scratch->list) || scratch->list.bytes < bytes)
        status = renew(&scratch->list, MAX(4 * bytes, FIRST_RANGE_BYTES), err);
    return status ? status
                  : device_if_open()->copy((void *)scratch->list.address, scratch->ranges->data,
                                           bytes, stream);
}

static cudaError_t send_bounds(Scratch *scratch, const GPtrArray *writable, bool uses_heap,
                               cudaStream_t stream, Error *err) {
    g_clear_pointer(&scratch->reachable, g_array_unref);
    g_autoptr(GArray) old_ranges = scratch->ranges;
    scratch->reachable = reachable_ranges(uses_heap);
    scratch->ranges = list_ranges(scratch->reachable, writable);
    if (!scratch->list_is_stale && is_live(&scratch->list) &&
        old_ranges->len == scratch->ranges->len &&
        memcmp(old_ranges->data, scratch->ranges->data, old_ranges->len * sizeof(TwinRange)) == 0)
        return cudaSuccess;
    cudaError_t status = send_table(scratch, stream);
    if (!status)
        status = send_list(scratch, stream, err);
    scratch->list_is_stale = status != cudaSuccess;
    return status;
}

cudaError_t scratch_prepare(Scratch *scratch, const GPtrArray *writable, bool uses_heap,
                            cudaStream_t stream, TwinState *state, Error *err) {
    cudaError_t status = is_live(&scratch->room) ? cudaSuccess : open_room(scratch, stream, err);
    if (status)
        return status;
    scratch->list_is_stale |= scratch->signals && scratch->signals->wanted;
    if ((status = clear_signals(scratch, stream)) ||
        (status = use_table(scratch, !writable, stream)) ||
        (status = send_bounds(scratch, writable, uses_heap, stream, err)))
        return status;
    *state = (TwinState){.table = scratch->table->address,
                         .ranges = scratch->list.address,
                         .range_count = scratch->ranges->len,
                         .signals = (uint64_t)scratch->signals,
                         .counted = scratch->room.address + COUNTED_AT};
    return cudaSuccess;
}

cudaError_t scratch_read_wanted(Scratch *scratch, cudaStream_t stream, GPtrArray *wanted) {
    const Device *device = device_if_open();
    GArray *ranges = scratch->ranges;
    cudaError_t status = device->copy(ranges->data, (void *)scratch->list.address,
                                      ranges->len * sizeof(TwinRange), stream);
    if (status || (status = device->stream_synchronize(stream)))
        return status;
    for (guint i = 0; i < ranges->len; i++)
        if (g_array_index(ranges, TwinRange, i).is_wanted)
            g_ptr_array_add(
                wanted, (void *)g_array_index(scratch->reachable, ReachableRange, i).allocation);
    return cudaSuccess;
}
