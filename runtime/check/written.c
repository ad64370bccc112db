#include "runtime/check/written.h"

#include "runtime/memory/memory.h"

enum { MOST_GAPS = 1 << 14 }; // An allocation with more counts as written.

typedef struct {
    const Allocation *allocation;
    uint64_t serial;
    GArray *gaps; // Of Stretch, in order; never empty.
} Entry;

static struct {
    GMutex lock;
    GHashTable *entries;      // By address.
    _Atomic bool has_entries; // Read without the lock.
    bool has_foreign_code;
} written;

static void free_entry(void *entry) {
    g_array_unref(((Entry *)entry)->gaps);
    g_free(entry);
}

static GMutexLocker *lock(void) {
    GMutexLocker *locker = g_mutex_locker_new(&written.lock);
    if (!written.entries)
        written.entries = g_hash_table_new_full(NULL, NULL, NULL, free_entry);
    return locker;
}

static bool is_live(const Entry *entry) {
    return entry->allocation->state == ALLOCATION_LIVE &&
           entry->allocation->serial == entry->serial;
}

static Entry *entry_of(const Allocation *allocation) {
    Entry *entry =
        allocation ? g_hash_table_lookup(written.entries, (void *)allocation->address) : NULL;
    return entry && is_live(entry) ? entry : NULL;
}

static gboolean has_died(void *address G_GNUC_UNUSED, void *entry, void *unused G_GNUC_UNUSED) {
    return !is_live(entry);
}

void written_begin_cell(bool has_foreign_code) {
    if (has_foreign_code)
        written_note_everything();
    g_autoptr(GMutexLocker) locker = lock();
    written.has_foreign_code = has_foreign_code;
    g_hash_table_foreach_remove(written.entries, has_died, NULL);
    written.has_entries = g_hash_table_size(written.entries) > 0;
}

void written_note_allocation(uint64_t address) {
    const Allocation *allocation = memory_find(address);
    g_autoptr(GMutexLocker) locker = lock();
    if (!allocation || allocation->kind != ALLOCATION_PLAIN || written.has_foreign_code)
        return;
    Entry entry = {allocation, allocation->serial, g_array_new(false, false, sizeof(Stretch))};
    g_array_append_vals(entry.gaps, &(Stretch){address, address + allocation->size}, 1);
    g_hash_table_insert(written.entries, (void *)address, g_memdup2(&entry, sizeof entry));
    written.has_entries = true;
}

static Stretch gap_at(const GArray *gaps, guint index) {
    return g_array_index(gaps, Stretch, index);
}

guint written_first_gap_past(const GArray *gaps, uint64_t address) {
    guint low = 0;
    for (guint high = gaps->len; low < high;) {
        guint middle = (low + high) / 2;
        if (gap_at(gaps, middle).end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void fill(GArray *gaps, Stretch bytes) {
    guint first = written_first_gap_past(gaps, bytes.begin), end = first;
    while (end < gaps->len && gap_at(gaps, end).begin < bytes.end)
        end++;
    if (first == end || bytes.begin >= bytes.end)
        return;
    Stretch before = {gap_at(gaps, first).begin, bytes.begin};
    Stretch after = {bytes.end, gap_at(gaps, end - 1).end};
    g_array_remove_range(gaps, first, end - first);
    if (after.begin < after.end)
        g_array_insert_val(gaps, first, after);
    if (before.begin < before.end)
        g_array_insert_val(gaps, first, before);
}

void written_note_rows(const Allocation *allocation, Stretch first, uint64_t pitch, uint64_t rows) {
    if (!written.has_entries)
        return;
    g_autoptr(GMutexLocker) locker = lock();
    Entry *entry = entry_of(allocation);
    if (!entry)
        return;
    if (pitch == first.end - first.begin) {
        first.end = first.begin + pitch * rows;
        rows = 1;
    }
    for (uint64_t row = 0; row < rows && entry->gaps->len <= MOST_GAPS; row++)
        fill(entry->gaps, (Stretch){first.begin + row * pitch, first.end + row * pitch});
    if (!entry->gaps->len || entry->gaps->len > MOST_GAPS)
        g_hash_table_remove(written.entries, (void *)allocation->address);
    written.has_entries = g_hash_table_size(written.entries) > 0;
}

void written_note(const Allocation *allocation, Stretch bytes) {
    written_note_rows(allocation, bytes, 0, 1);
}

void written_note_everything(void) {
    if (!written.has_entries)
        return;
    g_autoptr(GMutexLocker) locker = lock();
    g_hash_table_remove_all(written.entries);
    written.has_entries = false;
}

bool written_has_gaps(const Allocation *allocation) {
    g_autoptr(GMutexLocker) locker = lock();
    return entry_of(allocation);
}

bool written_has_any_gaps(void) {
    return written.has_entries;
}

GArray *written_list_gaps(const Allocation *allocation, Stretch within) {
    g_autoptr(GMutexLocker) locker = lock();
    const Entry *entry = entry_of(allocation);
    if (!entry || within.begin >= within.end)
        return NULL;
    GArray *list = NULL;
    for (guint i = written_first_gap_past(entry->gaps, within.begin);
         i < entry->gaps->len && gap_at(entry->gaps, i).begin < within.end; i++) {
        Stretch gap = {MAX(gap_at(entry->gaps, i).begin, within.begin),
                       MIN(gap_at(entry->gaps, i).end, within.end)};
        list = list ? list : g_array_new(false, false, sizeof(Stretch));
        g_array_append_val(list, gap);
    }
    return list;
}
