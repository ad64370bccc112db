#include "runtime/check/bounds_table.h"

#include <string.h>

#include "runtime/base/numbers.h"
#include "runtime/device/device.h"
#include "runtime/instrument/support.h"

enum {
    BRIDGED_ENTRIES = 1024, // Sending this many between two patches is quicker than a second copy.
    MOST_PATCHES = 256,     // Beyond this many copies, one that spans them all is quicker.
};

typedef struct {
    size_t index;
    SlotBounds bounds;
} Entry;

// The entries that one copy sends.
typedef struct {
    size_t first, end;
} Patch;

static uint64_t size_of(SlotBounds bounds) {
    return bounds.end - (bounds.begin & ~TWIN_READ_ONLY);
}

static int by_index_then_largest(const void *a, const void *b) {
    const Entry *first = a, *second = b;
    return first->index != second->index
               ? compare_numbers(first->index, second->index)
               : compare_numbers(size_of(second->bounds), size_of(first->bounds));
}

// An allocation that would wrap round the table's end is cut short.
static void add_entries(GArray *entries, SlotBounds bounds) {
    uint64_t slot = (bounds.begin & ~TWIN_READ_ONLY) >> SLOT_SHIFT;
    uint64_t first = slot % SLOT_COUNT, count = ((bounds.end - 1) >> SLOT_SHIFT) - slot + 1;
    for (size_t index = first; index < MIN(first + count, SLOT_COUNT); index++)
        g_array_append_vals(entries, &(Entry){index, bounds}, 1);
}

// In order. Pinned and managed allocations may contend for an entry, and the largest gets it.
static GArray *list_entries(const GArray *allocations) {
    GArray *entries = g_array_sized_new(false, false, sizeof(Entry), allocations->len);
    for (guint i = 0; i < allocations->len; i++)
        add_entries(entries, g_array_index(allocations, SlotBounds, i));
    g_array_sort(entries, by_index_then_largest);
    guint kept = 0;
    for (guint i = 0; i < entries->len; i++) {
        Entry entry = g_array_index(entries, Entry, i);
        if (kept == 0 || entry.index != g_array_index(entries, Entry, kept - 1).index)
            g_array_index(entries, Entry, kept++) = entry;
    }
    return g_array_set_size(entries, kept);
}

// Past the last there is an empty one, whose index is beyond the table.
static Entry entry_at(const GArray *entries, guint position) {
    return position < entries->len ? g_array_index(entries, Entry, position)
                                   : (Entry){.index = SLOT_COUNT};
}

static void add_change(GArray *patches, size_t index) {
    Patch *last = patches->len ? &g_array_index(patches, Patch, patches->len - 1) : NULL;
    if (last && index - last->end <= BRIDGED_ENTRIES)
        last->end = index + 1;
    else
        g_array_append_vals(patches, &(Patch){index, index + 1}, 1);
}

static GArray *list_patches(const GArray *held, const GArray *wanted) {
    GArray *patches = g_array_new(false, false, sizeof(Patch));
    for (guint i = 0, j = 0; i < held->len || j < wanted->len;) {
        Entry old = entry_at(held, i), next = entry_at(wanted, j);
        if (memcmp(&old, &next, sizeof old) != 0)
            add_change(patches, MIN(old.index, next.index));
        i += old.index <= next.index;
        j += next.index <= old.index;
    }
    if (patches->len > MOST_PATCHES) {
        g_array_index(patches, Patch, 0).end = g_array_index(patches, Patch, patches->len - 1).end;
        g_array_set_size(patches, 1);
    }
    return patches;
}

static cudaError_t send_patches(BoundsTable *table, const GArray *patches, cudaStream_t stream) {
    cudaError_t status = cudaSuccess;
    for (guint i = 0, position = 0; !status && i < patches->len; i++) {
        Patch patch = g_array_index(patches, Patch, i);
        SlotBounds *source = g_new0(SlotBounds, patch.end - patch.first);
        g_ptr_array_add(table->sent, source);
        for (Entry entry; (entry = entry_at(table->held, position)).index < patch.end; position++)
            if (entry.index >= patch.first)
                source[entry.index - patch.first] = entry.bounds;
        status = device_if_open()->copy((SlotBounds *)table->address + patch.first, source,
                                        (patch.end - patch.first) * sizeof *source, stream);
    }
    return status;
}

cudaError_t bounds_table_open(BoundsTable *table, uint64_t address, cudaStream_t stream) {
    if (!table->held) {
        table->held = g_array_new(false, false, sizeof(Entry));
        table->sent = g_ptr_array_new_with_free_func(g_free);
    }
    g_array_set_size(table->held, 0);
    cudaError_t status = device_if_open()->fill((void *)address, 0, BOUNDS_TABLE_BYTES, stream);
    table->address = status ? 0 : address;
    return status;
}

cudaError_t bounds_table_update(BoundsTable *table, const GArray *allocations,
                                cudaStream_t stream) {
    g_autoptr(GArray) old = table->held;
    table->held = list_entries(allocations);
    g_autoptr(GArray) patches = list_patches(old, table->held);
    g_ptr_array_set_size(table->sent, 0);
    cudaError_t status = send_patches(table, patches, stream);
    if (status)
        table->address = 0;
    return status;
}
