#include "runtime/check/scratch.h"

#include <string.h>

#include "runtime/check/reachable.h"
#include "runtime/memory/memory.h"
#include "runtime/memory/slots.h"

enum {
    TABLE_BYTES = SLOT_COUNT * sizeof(SlotBounds),
    COUNTED_AT = 2 * TABLE_BYTES,
    FIRST_RANGE_BYTES = 1 << 16,
    BRIDGED_ENTRIES = 1024, // Sending this many between two patches is quicker than a second copy.
    MOST_PATCHES = 256,     // Beyond this many copies, one of the whole table is quicker.
};

// Device memory, which cudaDeviceReset may free behind our back.
typedef struct {
    uint64_t address, bytes, serial;
} Buffer;

typedef struct {
    uint64_t address;  // 0 until it is first used.
    SlotBounds *held;  // What the device has there.
    GArray *reachable; // What that was made from.
} Table;

struct Scratch {
    GMutex lock;
    // A twin that may write anywhere has a table of its own, or going from it to a rehearsal would
    // change the entry of every allocation.
    Table tables[2], *table;
    Buffer room; // For both tables, with the set of counted threads after them.
    Buffer list;
    TwinSignals *signals;
    SlotBounds *wanted_table;   // What the one in use should hold.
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
    g_free(scratch->wanted_table);
    scratch->wanted_table = g_malloc0(TABLE_BYTES);
    scratch->tables[0].address = scratch->tables[1].address = 0;
    g_clear_pointer(&scratch->ranges, g_array_unref);
    scratch->ranges = g_array_new(false, false, sizeof(TwinRange));
    return device_if_open()->fill((void *)(scratch->room.address + COUNTED_AT), 0,
                                  TWIN_COUNTED_BYTES, stream);
}

static cudaError_t use_table(Scratch *scratch, size_t index, cudaStream_t stream) {
    Table *table = &scratch->tables[index];
    scratch->list_is_stale |= table != scratch->table || !table->address;
    scratch->table = table;
    if (table->address)
        return cudaSuccess;
    g_free(table->held);
    table->held = g_malloc0(TABLE_BYTES);
    uint64_t address = scratch->room.address + index * TABLE_BYTES;
    cudaError_t status = device_if_open()->fill((void *)address, 0, TABLE_BYTES, stream);
    table->address = status ? 0 : address;
    return status;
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

// The entries of the table that an allocation may have. One that would wrap round is cut short.
typedef struct {
    size_t first, count;
} Span;

static Span span_of(const ReachableRange *range) {
    size_t first = (range->begin >> SLOT_SHIFT) % SLOT_COUNT;
    size_t count = ((range->end - 1) >> SLOT_SHIFT) - (range->begin >> SLOT_SHIFT) + 1;
    return (Span){first, range->allocation ? MIN(count, SLOT_COUNT - first) : 0};
}

// Pinned and managed allocations may contend for an entry. The largest gets it.
static void fill_table(SlotBounds *table, const GArray *reachable, const GArray *ranges) {
    for (guint i = 0; i < reachable->len; i++) {
        Span span = span_of(&g_array_index(reachable, ReachableRange, i));
        TwinRange range = g_array_index(ranges, TwinRange, i);
        for (SlotBounds *entry = table + span.first; span.count--; entry++)
            if (entry->end - (entry->begin & ~TWIN_READ_ONLY) < range.end - range.begin)
                *entry =
                    (SlotBounds){range.begin | (range.is_writable ? 0 : TWIN_READ_ONLY), range.end};
    }
}

static void empty_table(SlotBounds *table, const GArray *reachable) {
    for (guint i = 0; reachable && i < reachable->len; i++) {
        Span span = span_of(&g_array_index(reachable, ReachableRange, i));
        memset(table + span.first, 0, span.count * sizeof *table);
    }
}

static cudaError_t send_span(Scratch *scratch, Span span, cudaStream_t stream) {
    size_t bytes = span.count * sizeof(SlotBounds);
    return device_if_open()->copy(
        (SlotBounds *)scratch->table->address + span.first,
        memcpy(scratch->table->held + span.first, scratch->wanted_table + span.first, bytes), bytes,
        stream);
}

static bool is_stale(const Scratch *scratch, Span span) {
    return memcmp(scratch->table->held + span.first, scratch->wanted_table + span.first,
                  span.count * sizeof(SlotBounds)) != 0;
}

// Spans that are near each other go in one copy.
static cudaError_t patch_table(Scratch *scratch, const GArray *reachable, cudaStream_t stream) {
    cudaError_t status = cudaSuccess;
    Span patch = {0};
    for (guint i = 0, patches = 0; !status && reachable && i < reachable->len; i++) {
        Span span = span_of(&g_array_index(reachable, ReachableRange, i));
        if (!is_stale(scratch, span))
            continue;
        if (patch.count && span.first >= patch.first &&
            span.first - patch.first <= patch.count + BRIDGED_ENTRIES) {
            patch.count = MAX(patch.count, span.first + span.count - patch.first);
        } else if (++patches > MOST_PATCHES) {
            return send_span(scratch, (Span){0, SLOT_COUNT}, stream);
        } else {
            status = patch.count ? send_span(scratch, patch, stream) : cudaSuccess;
            patch = span;
        }
    }
    return status || !patch.count ? status : send_span(scratch, patch, stream);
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
    g_autoptr(GArray) was_reachable = scratch->reachable;
    g_autoptr(GArray) old_ranges = scratch->ranges;
    scratch->reachable = reachable_ranges(uses_heap);
    scratch->ranges = list_ranges(scratch->reachable, writable);
    if (!scratch->list_is_stale && is_live(&scratch->list) &&
        old_ranges->len == scratch->ranges->len &&
        memcmp(old_ranges->data, scratch->ranges->data, old_ranges->len * sizeof(TwinRange)) == 0)
        return cudaSuccess;
    empty_table(scratch->wanted_table, was_reachable);
    fill_table(scratch->wanted_table, scratch->reachable, scratch->ranges);
    g_autoptr(GArray) was_held = scratch->table->reachable;
    scratch->table->reachable = g_array_ref(scratch->reachable);
    cudaError_t status = patch_table(scratch, was_held, stream);
    if (!status && !(status = patch_table(scratch, scratch->reachable, stream)))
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
