#include "runtime/check/twin_memory.h"

#include <string.h>

#include "runtime/device/device.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"

enum { ALIGNMENT = 512, SMALLEST_BYTES = 64 << 10, KEPT_BYTES = 1 << 20, KEPT_BAYS = 8 };

// Device memory, which a stray cudaFree or a reset may have released.
typedef struct {
    const Allocation *allocation;
    uint64_t serial;
} Buffer;

// Its buffer holds the heap, then the copies, then the context.
struct Bay {
    int device;
    const void *owner;
    bool is_owned;
    Buffer buffer;
    Layout layout;  // It has no arrays while the device's context is out of date.
    GArray *copies; // Of TwinRange.
    uint64_t context, range_count;
};

static struct {
    Buffer controls[DEVICE_MAX_COUNT];
    bool is_clear[DEVICE_MAX_COUNT]; // Whether its control has no finding in it.
    TwinSignals *_Atomic signals[DEVICE_MAX_COUNT];
    GQueue bays;     // The last to be used first.
    GArray *retired; // Of Buffer. Queued twins may be using them, and a free would wait.
    uint64_t edition;
} twins;

// Buffers

static bool is_live(Buffer buffer) {
    return buffer.allocation && buffer.allocation->state == ALLOCATION_LIVE &&
           buffer.allocation->serial == buffer.serial;
}

static bool renew(Buffer *buffer, uint64_t bytes) {
    twins.retired = twins.retired ? twins.retired : g_array_new(false, false, sizeof(Buffer));
    if (is_live(*buffer))
        g_array_append_vals(twins.retired, buffer, 1);
    const Allocation *allocation = memory_find(memory_allocate_own(bytes));
    *buffer = (Buffer){allocation, allocation ? allocation->serial : 0};
    twins.edition++;
    return allocation;
}

static bool release(Buffer buffer) {
    bool was_live = is_live(buffer);
    if (was_live)
        memory_free_quietly(buffer.allocation->address);
    twins.edition += was_live;
    return was_live;
}

static void forget_layout(Bay *bay) {
    g_clear_pointer(&bay->layout.reachable, g_array_unref);
    g_clear_pointer(&bay->layout.copied, g_array_unref);
}

bool twin_memory_trim(void) {
    bool any = false;
    for (; twins.retired && twins.retired->len;
         g_array_set_size(twins.retired, twins.retired->len - 1))
        any |= release(g_array_index(twins.retired, Buffer, twins.retired->len - 1));
    for (const GList *link = twins.bays.head; link; link = link->next) {
        Buffer buffer = ((const Bay *)link->data)->buffer;
        any |= is_live(buffer) && buffer.allocation->size > KEPT_BYTES && release(buffer);
    }
    return any;
}

uint64_t twin_memory_edition(void) {
    return twins.edition;
}

void twin_memory_end_cell(void) {
    while (twins.bays.length > KEPT_BAYS) {
        g_autofree Bay *bay = g_queue_pop_tail(&twins.bays);
        release(bay->buffer);
        forget_layout(bay);
        g_array_unref(bay->copies);
    }
    twin_memory_trim();
    for (const GList *link = twins.bays.head; link; link = link->next)
        ((Bay *)link->data)->is_owned = false;
    twins.edition++;
}

// What all the twins of a device share

TwinSignals *twin_memory_signals(int ordinal) {
    return twins.signals[ordinal];
}

void twin_memory_forget_finding(void) {
    int ordinal = device_if_open()->current();
    twins.is_clear[ordinal] = false;
    twins.signals[ordinal]->found = twins.signals[ordinal]->uncounted = 0;
    twins.edition++;
}

static cudaError_t open_control(int ordinal, cudaStream_t stream) {
    const Device *device = device_if_open();
    uint64_t address = (uint64_t)twins.signals[ordinal];
    if (!address) {
        cudaError_t status = device->pinned_allocate(sizeof(TwinSignals), 0, &address);
        if (status)
            return status;
        twins.signals[ordinal] = memset((void *)address, 0, sizeof(TwinSignals));
    }
    if (!is_live(twins.controls[ordinal])) {
        twins.is_clear[ordinal] = false;
        for (const GList *link = twins.bays.head; link; link = link->next)
            forget_layout(link->data);
        if (!renew(&twins.controls[ordinal], sizeof(TwinControl)))
            return cudaErrorMemoryAllocation;
    }
    if (twins.is_clear[ordinal])
        return cudaSuccess;
    cudaError_t status = device->fill((void *)twins.controls[ordinal].allocation->address, 0,
                                      sizeof(TwinControl), stream);
    if (!status)
        status = device->stream_synchronize(stream); // Other streams use it too.
    twins.is_clear[ordinal] = !status;
    return status;
}

// Bays

Bay *bay_of(const void *owner) {
    int device = device_if_open()->current();
    GList *found = NULL;
    for (GList *link = twins.bays.head; link; link = link->next) {
        const Bay *bay = link->data;
        if (bay->device != device || (bay->is_owned && bay->owner != owner))
            continue;
        found = found && !bay->is_owned ? found : link;
        if (bay->is_owned)
            break;
    }
    if (found) {
        g_queue_unlink(&twins.bays, found);
        g_queue_push_head_link(&twins.bays, found);
    } else {
        Bay fresh = {.device = device, .copies = g_array_new(false, false, sizeof(TwinRange))};
        g_queue_push_head(&twins.bays, g_memdup2(&fresh, sizeof fresh));
    }
    Bay *bay = g_queue_peek_head(&twins.bays);
    bay->owner = owner;
    bay->is_owned = true;
    return bay;
}

static bool has_layout(const Bay *bay, const Layout *layout) {
    const Layout *own = &bay->layout;
    return is_live(bay->buffer) && own->reachable == layout->reachable && !own->is_marked &&
           !own->heap_bytes && !layout->heap_bytes && own->stack_bytes == layout->stack_bytes &&
           own->copied->len == layout->copied->len &&
           (!own->copied->len ||
            memcmp(own->copied->data, layout->copied->data, own->copied->len * sizeof(guint)) == 0);
}

// A copy keeps its original's alignment. Returns where they end.
static uint64_t place_copies(Bay *bay, const Layout *layout, uint64_t at) {
    g_array_set_size(bay->copies, 0);
    for (guint i = 0; i < layout->copied->len; i++) {
        ReachableRange range = g_array_index(layout->reachable, ReachableRange,
                                             g_array_index(layout->copied, guint, i));
        at += range.begin % ALIGNMENT;
        TwinRange copy = {range.begin, range.end, (at - range.begin) | TWIN_WRITABLE, 0};
        g_array_append_val(bay->copies, copy);
        at = round_up(at + (range.end - range.begin), ALIGNMENT);
    }
    return at;
}

static TwinContext *describe(const Bay *bay, const Layout *layout) {
    uint64_t heap = bay->buffer.allocation->address;
    TwinContext *context = g_malloc(sizeof *context + bay->range_count * sizeof(TwinRange));
    *context = (TwinContext){.control = twins.controls[bay->device].allocation->address,
                             .signals = (uint64_t)twins.signals[bay->device],
                             .heap_next = heap,
                             .heap_end = heap + layout->heap_bytes,
                             .stack_bytes = layout->stack_bytes,
                             .range_count = bay->range_count};
    TwinRange *next = context->ranges;
    *next++ = (TwinRange){.shift = TWIN_WRITABLE};
    bool owes_heap = layout->heap_bytes;
    for (guint i = 0, copy = 0; i < layout->reachable->len; i++) {
        ReachableRange range = g_array_index(layout->reachable, ReachableRange, i);
        if (owes_heap && range.begin > heap) {
            *next++ = (TwinRange){heap, context->heap_end, TWIN_WRITABLE, 0};
            owes_heap = false;
        }
        bool is_copied =
            copy < layout->copied->len && g_array_index(layout->copied, guint, copy) == i;
        *next++ = is_copied ? g_array_index(bay->copies, TwinRange, copy++)
                            : (TwinRange){range.begin, range.end, 0, 0};
    }
    if (owes_heap)
        *next = (TwinRange){heap, context->heap_end, TWIN_WRITABLE, 0};
    return context;
}

cudaError_t bay_arrange(Bay *bay, const Layout *layout, cudaStream_t stream) {
    cudaError_t status = open_control(bay->device, stream);
    if (status || has_layout(bay, layout)) {
        bay->layout.is_marked |= layout->is_marked;
        return status;
    }
    forget_layout(bay);
    bay->range_count = 1 + layout->reachable->len + (layout->heap_bytes != 0);
    uint64_t heap_bytes = round_up(layout->heap_bytes, ALIGNMENT);
    uint64_t context_bytes = sizeof(TwinContext) + bay->range_count * sizeof(TwinRange);
    uint64_t bytes = place_copies(bay, layout, heap_bytes) + context_bytes;
    if ((!is_live(bay->buffer) || bay->buffer.allocation->size < bytes) &&
        !renew(&bay->buffer, MAX(bytes + context_bytes, SMALLEST_BYTES)))
        return cudaErrorMemoryAllocation;
    bay->context = place_copies(bay, layout, bay->buffer.allocation->address + heap_bytes);
    g_autofree TwinContext *context = describe(bay, layout);
    if ((status = device_if_open()->copy((void *)bay->context, context, context_bytes, stream)))
        return status;
    bay->layout = *layout;
    g_array_ref(layout->reachable);
    g_array_ref(layout->copied);
    return cudaSuccess;
}

cudaError_t bay_queue_copies(const Bay *bay, cudaStream_t stream) {
    cudaError_t status = cudaSuccess;
    for (guint i = 0; !status && i < bay->copies->len; i++) {
        TwinRange copy = g_array_index(bay->copies, TwinRange, i);
        status = device_if_open()->copy((void *)(copy.begin + copy.shift - TWIN_WRITABLE),
                                        (void *)copy.begin, copy.end - copy.begin, stream);
    }
    return status;
}

uint64_t bay_context(const Bay *bay) {
    return bay->context;
}

uint64_t bay_shift_at(const Bay *bay, uint64_t begin) {
    for (guint i = 0; i < bay->copies->len; i++)
        if (g_array_index(bay->copies, TwinRange, i).begin == begin)
            return g_array_index(bay->copies, TwinRange, i).shift;
    return 0;
}

cudaError_t bay_list_wanted(const Bay *bay, cudaStream_t stream, GArray *starts) {
    g_autofree TwinRange *ranges = g_new(TwinRange, bay->range_count);
    cudaError_t status = device_copy_now(ranges, (void *)(bay->context + sizeof(TwinContext)),
                                         bay->range_count * sizeof *ranges, stream);
    if (status)
        return status;
    for (uint64_t i = 0; i < bay->range_count; i++)
        if (ranges[i].uses == (TWIN_IS_FED | TWIN_IS_FEEDING) && !ranges[i].shift)
            g_array_append_val(starts, ranges[i].begin);
    return cudaSuccess;
}
