#include "runtime/check/full/written.h"

#include <string.h>

#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"

enum { MOST_RUNS = 1 << 16, MOST_UPLOAD_SCANNED = 1 << 16, WORD_BITS = 32 };

typedef struct {
    uint64_t offset, bytes, pitch, rows;
} Run;

// An allocation that is not known to be all written.
typedef struct {
    const Allocation *allocation;
    uint64_t serial;
    GArray *runs;    // Noting a copy costs the same whatever its size.
    uint32_t *bits;  // From checked kernels; or NULL.
    bool is_exposed; // Its address may be in device memory, where any kernel can find it.
} Entry;

static struct {
    GMutex lock;
    GHashTable *entries;                    // By address.
    _Atomic bool may_have_entries;          // Read without the lock.
    uint64_t newest_serial, exposed_serial; // All up to the second are exposed.
    bool has_exposed, has_foreign_code, has_mapped_host, has_registered_host;
} written;

static void free_entry(void *data) {
    Entry *entry = data;
    g_array_unref(entry->runs);
    g_free(entry->bits);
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

static void forget(Entry *entry) {
    g_hash_table_remove(written.entries, (void *)entry->allocation->address);
}

static void expose(Entry *entry) {
    entry->is_exposed = written.has_exposed = true;
}

static void expose_all(void) {
    written.exposed_serial = written.newest_serial;
    written.has_exposed = true;
}

static bool is_exposed(const Entry *entry) {
    return entry->is_exposed || entry->serial <= written.exposed_serial || written.has_mapped_host;
}

// A pointer may lie a little outside its allocation, as one to the end does.
static void for_each_pointee(const void *bytes, size_t count, void (*act)(Entry *entry)) {
    for (size_t at = 0; at + sizeof(uint64_t) <= count; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        Entry *entry = slots_contain(word) ? entry_of(memory_nearest(word)) : NULL;
        if (entry)
            act(entry);
    }
}

static void for_each_argument(const GArray *parameter_bytes, void *const *arguments,
                              void (*act)(Entry *entry)) {
    if (!parameter_bytes)
        expose_all();
    for (guint i = 0; parameter_bytes && i < parameter_bytes->len; i++)
        for_each_pointee(arguments[i], g_array_index(parameter_bytes, size_t, i), act);
}

static gboolean has_died(void *address G_GNUC_UNUSED, void *entry, void *unused G_GNUC_UNUSED) {
    return !is_live(entry);
}

static gboolean is_within_reach(void *address G_GNUC_UNUSED, void *entry,
                                void *unused G_GNUC_UNUSED) {
    return is_exposed(entry);
}

void written_begin_cell(bool has_foreign_code) {
    g_autoptr(GPtrArray) live = memory_list();
    g_autoptr(GMutexLocker) locker = lock();
    if (written.has_mapped_host)
        expose_all();
    written.has_mapped_host = written.has_registered_host;
    for (guint i = 0; i < live->len; i++)
        written.has_mapped_host |= allocation_is_host_visible(live->pdata[i]);
    written.has_foreign_code = has_foreign_code;
    if (has_foreign_code)
        g_hash_table_remove_all(written.entries);
    g_hash_table_foreach_remove(written.entries, has_died, NULL);
}

void written_note_allocation(uint64_t address) {
    const Allocation *allocation = memory_find(address);
    g_autoptr(GMutexLocker) locker = lock();
    if (!allocation || written.has_foreign_code)
        return;
    if (allocation->kind != ALLOCATION_PLAIN) { // Host code writes pinned and managed memory.
        written.has_mapped_host = true;
        return;
    }
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){.allocation = allocation,
                     .serial = allocation->serial,
                     .runs = g_array_new(false, false, sizeof(Run))};
    written.newest_serial = MAX(written.newest_serial, entry->serial);
    g_hash_table_insert(written.entries, (void *)address, entry);
    written.may_have_entries = true;
}

void written_note_mapped_host(void) {
    g_autoptr(GMutexLocker) locker = lock();
    written.has_mapped_host = written.has_registered_host = true;
}

void written_note_rows(const Allocation *allocation, uint64_t address, uint64_t bytes,
                       uint64_t pitch, uint64_t rows) {
    g_autoptr(GMutexLocker) locker = lock();
    Entry *entry = entry_of(allocation);
    if (!entry)
        return;
    Run run = {address - allocation->address, bytes, pitch, rows};
    if (bytes * rows == allocation->size || entry->runs->len == MOST_RUNS)
        forget(entry);
    else
        g_array_append_val(entry->runs, run);
}

void written_note_upload(const void *bytes, size_t count) {
    g_autoptr(GMutexLocker) locker = lock();
    if (!bytes || count > MOST_UPLOAD_SCANNED)
        expose_all();
    else if (g_hash_table_size(written.entries))
        for_each_pointee(bytes, count, expose);
}

void written_note_launch(const GArray *parameter_bytes, void *const *arguments) {
    if (!written.may_have_entries)
        return;
    g_autoptr(GMutexLocker) locker = lock();
    written.may_have_entries = g_hash_table_size(written.entries) > 0;
    if (!written.may_have_entries)
        return;
    for_each_argument(parameter_bytes, arguments, forget);
    if (written.has_exposed || written.has_mapped_host)
        g_hash_table_foreach_remove(written.entries, is_within_reach, NULL);
    written.has_exposed = false;
}

void written_forget_all(void) {
    g_autoptr(GMutexLocker) locker = lock();
    g_hash_table_remove_all(written.entries);
}

size_t written_map_bytes(const WrittenMap *map) {
    return divide_up(map->size, WORD_BITS) * sizeof *map->bits;
}

static void set_bits(uint32_t *bits, uint64_t begin, uint64_t end) {
    while (begin < end) {
        uint64_t count = MIN(WORD_BITS - begin % WORD_BITS, end - begin);
        bits[begin / WORD_BITS] |= (uint32_t)((UINT64_C(1) << count) - 1) << begin % WORD_BITS;
        begin += count;
    }
}

static uint32_t *draw_bits(const Entry *entry, size_t bytes) {
    uint32_t *bits = entry->bits ? g_memdup2(entry->bits, bytes) : g_malloc0(bytes);
    for (guint i = 0; i < entry->runs->len; i++) {
        Run run = g_array_index(entry->runs, Run, i);
        for (uint64_t row = 0; row < run.rows; row++, run.offset += run.pitch)
            set_bits(bits, run.offset, run.offset + run.bytes);
    }
    return bits;
}

static void clear_map(void *map) {
    g_free(((WrittenMap *)map)->bits);
}

static int by_address(const void *left, const void *right) {
    uint64_t a = ((const WrittenMap *)left)->address, b = ((const WrittenMap *)right)->address;
    return compare_numbers(a, b);
}

GArray *written_take_maps(const GArray *parameter_bytes, void *const *arguments, size_t most_bytes,
                          bool *is_partial) {
    GArray *maps = g_array_new(false, false, sizeof(WrittenMap));
    g_array_set_clear_func(maps, clear_map);
    g_autoptr(GMutexLocker) locker = lock();
    for_each_argument(parameter_bytes, arguments, expose); // The kernel may store them.
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, written.entries);
    for (void *value; g_hash_table_iter_next(&entries, NULL, &value);) {
        const Entry *entry = value;
        if (!is_live(entry) || !is_exposed(entry))
            continue;
        WrittenMap map = {entry->allocation->address, entry->allocation->size, NULL};
        if (written_map_bytes(&map) > most_bytes) {
            *is_partial = true;
            g_hash_table_iter_remove(&entries);
            continue;
        }
        most_bytes -= written_map_bytes(&map);
        map.bits = draw_bits(entry, written_map_bytes(&map));
        g_array_append_val(maps, map);
    }
    g_array_sort(maps, by_address);
    return maps;
}

static bool is_full(const uint32_t *bits, uint64_t size) {
    for (uint64_t word = 0; word < size / WORD_BITS; word++)
        if (bits[word] != UINT32_MAX)
            return false;
    uint32_t tail = (UINT32_C(1) << size % WORD_BITS) - 1;
    return !tail || (bits[size / WORD_BITS] & tail) == tail;
}

void written_note_map(const WrittenMap *map) {
    const Allocation *allocation = memory_find(map->address);
    g_autoptr(GMutexLocker) locker = lock();
    Entry *entry = entry_of(allocation);
    if (!entry || allocation->size != map->size)
        return;
    if (!entry->bits)
        entry->bits = g_malloc0(written_map_bytes(map));
    for (size_t word = 0; word < written_map_bytes(map) / sizeof *map->bits; word++)
        entry->bits[word] |= map->bits[word];
    if (is_full(entry->bits, map->size))
        forget(entry);
}
