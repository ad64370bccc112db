// The driver does not list what it has allocated for modules, libraries and the device heap. But
// device addresses are unique in the process, so it holds each with a mapping that the host cannot
// read, or with one of a device file. Any other mapping is the host's own memory, which some
// GPUs can reach too.
#include "runtime/check/reachable.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/device/device.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"

// Beside a pinned, managed or pooled allocation, this much is taken to be nobody's, but only within
// its own pages: the driver may put a module's variables in the very next one.
enum { MARGIN_BYTES = 4096 };

typedef enum { MAPPING_HOST, MAPPING_RESERVED, MAPPING_DEVICE_FILE } MappingKind;

typedef struct {
    uint64_t begin, end;
    MappingKind kind;
} Mapping;

static GMutex lock;
static GArray *registered; // Of ReachableRange.
static GArray *mappings;
static uint64_t library_bytes, registrations;

// The list of mappings is slow to read, and these tell whether it has changed.
typedef struct {
    uint64_t all_bytes;
    uint64_t other_bytes; // Less the host's heap and the cells' libraries, which grow all the time.
    uint64_t known;       // A digest of the pinned, managed and registered ranges.
} Extent;

static Extent listed; // When `mappings` was read.

// The latest answer of reachable_ranges, of one width.
typedef struct {
    GArray *ranges;
    uint64_t state[6]; // What it was made from.
} Listing;

static Listing listings[2];

static GMutexLocker *lock_tables(void) {
    GMutexLocker *locker = g_mutex_locker_new(&lock);
    if (!registered) {
        registered = g_array_new(false, false, sizeof(ReachableRange));
        mappings = g_array_new(false, false, sizeof(Mapping));
    }
    return locker;
}

static void add_range(GArray *ranges, uint64_t begin, uint64_t end, ReachableKind kind) {
    ReachableRange range = {begin, end, kind};
    if (begin < end)
        g_array_append_val(ranges, range);
}

void reachable_note_registered(const void *start, size_t bytes) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    add_range(registered, (uint64_t)start, (uint64_t)start + bytes, REACHABLE_EXACT);
    registrations++;
}

void reachable_note_unregistered(const void *start) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    for (guint i = registered->len; i > 0; i--)
        if (g_array_index(registered, ReachableRange, i - 1).begin == (uint64_t)start)
            g_array_remove_index_fast(registered, i - 1);
    registrations++;
}

void reachable_note_library(size_t bytes) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    library_bytes += bytes;
}

bool reachable_allocation(const Allocation *allocation) {
    int current = device_if_open()->current();
    if (allocation->device == current || !slots_contain(allocation->address))
        return true;
    const Choices *choices = memory_choices();
    uint64_t by_pool = allocation->is_of_default_pool ? choices->pool_peers[current] : 0;
    return (choices->peers[current] | by_pool) >> allocation->device & 1;
}

static Extent take_extent(uint64_t known) {
    g_autofree char *text = NULL;
    uint64_t pages = g_file_get_contents("/proc/self/statm", &text, NULL, NULL)
                         ? g_ascii_strtoull(text, NULL, 10)
                         : 0;
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE),
             heap_end = ((uint64_t)sbrk(0) + page - 1) / page;
    return (Extent){pages * page, (pages - heap_end) * page - library_bytes, known};
}

// A line is "begin-end permissions offset device inode path".
static void add_mapping(const char *line) {
    char *rest;
    Mapping mapping = {.begin = g_ascii_strtoull(line, &rest, 16)};
    if (*rest != '-')
        return;
    mapping.end = g_ascii_strtoull(rest + 1, &rest, 16);
    const char *path = strchr(rest, '/');
    if (path && g_str_has_prefix(path, "/dev/") && !g_str_has_prefix(path, "/dev/shm/"))
        mapping.kind = MAPPING_DEVICE_FILE;
    else if (g_str_has_prefix(rest, " ---"))
        mapping.kind = MAPPING_RESERVED;
    if (mapping.end <= INT64_MAX)
        g_array_append_val(mappings, mapping);
}

// The host's own mappings are up to date only if it `needs_hosts`.
static void refresh_mappings(uint64_t known, bool needs_hosts) {
    Extent now = take_extent(known);
    bool is_current = now.all_bytes && now.other_bytes == listed.other_bytes &&
                      now.known == listed.known &&
                      (!needs_hosts || now.all_bytes == listed.all_bytes);
    g_autofree char *text = NULL;
    if (is_current || !g_file_get_contents("/proc/self/maps", &text, NULL, NULL))
        return;
    listed = now;
    g_array_set_size(mappings, 0);
    for (char *rest = text; rest;)
        add_mapping(strsep(&rest, "\n"));
}

static int by_address(const void *a, const void *b) {
    const ReachableRange *first = a, *second = b;
    return compare_numbers(first->begin, second->begin);
}

// Adds what is left of `mapping` without `taken`, which is in order.
static void add_foreign(GArray *ranges, Mapping mapping, const GArray *taken) {
    ReachableKind kind = mapping.kind == MAPPING_HOST ? REACHABLE_PAGEABLE : REACHABLE_DRIVERS;
    uint64_t begin = mapping.begin, end = mapping.end;
    for (guint i = 0; i < taken->len && begin < end; i++) {
        ReachableRange hole = g_array_index(taken, ReachableRange, i);
        add_range(ranges, begin, MIN(end, hole.begin), kind);
        begin = MAX(begin, hole.end);
    }
    add_range(ranges, begin, end, kind);
}

static bool holds_any(Mapping mapping, const GArray *outside) {
    for (guint i = 0; i < outside->len; i++) {
        uint64_t begin = g_array_index(outside, ReachableRange, i).begin;
        if (begin >= mapping.begin && begin < mapping.end)
            return true;
    }
    return false;
}

static bool reaches_pageable(void) {
    return device_attribute(cudaDevAttrPageableMemoryAccess);
}

// `outside` has the known ranges that are not in the slots.
static void add_unlisted(GArray *ranges, const GArray *outside) {
    g_autoptr(GArray) taken = g_array_new(false, false, sizeof(ReachableRange));
    add_range(taken, slot_range.base, slot_range.base + slot_range.bytes, REACHABLE_EXACT);
    uint64_t digest = 0;
    for (guint i = 0; i < outside->len; i++) {
        ReachableRange known = g_array_index(outside, ReachableRange, i);
        uint64_t before = MIN(known.begin % DEVICE_PAGE_BYTES, MARGIN_BYTES);
        uint64_t after = MIN(-known.end % DEVICE_PAGE_BYTES, MARGIN_BYTES);
        add_range(taken, known.begin - before, known.end + after, REACHABLE_EXACT);
        digest = (digest * 31 + known.begin) * 31 + known.end;
    }
    g_array_sort(taken, by_address);
    bool has_hosts = reaches_pageable();
    refresh_mappings(digest, has_hosts);
    for (guint i = 0; i < mappings->len; i++) {
        Mapping mapping = g_array_index(mappings, Mapping, i);
        if (!slots_contain(mapping.begin) || !slots_contain(mapping.end - 1))
            if (mapping.kind == MAPPING_RESERVED || (mapping.kind == MAPPING_HOST && has_hosts) ||
                (mapping.kind == MAPPING_DEVICE_FILE && !holds_any(mapping, outside)))
                add_foreign(ranges, mapping, taken);
    }
}

static GArray *list_ranges(bool is_wide) {
    GArray *ranges = g_array_new(false, false, sizeof(ReachableRange));
    g_autoptr(GArray) outside = g_array_new(false, false, sizeof(ReachableRange));
    g_autoptr(GPtrArray) live = memory_list();
    for (guint i = 0; i < live->len; i++) {
        const Allocation *allocation = live->pdata[i];
        if (allocation->kind != ALLOCATION_INTERNAL && reachable_allocation(allocation))
            add_range(slots_contain(allocation->address) ? ranges : outside, allocation->address,
                      allocation->address + allocation->size, REACHABLE_EXACT);
    }
    if (is_wide) {
        g_array_append_vals(outside, registered->data, registered->len);
        g_array_append_vals(ranges, outside->data, outside->len);
        add_unlisted(ranges, outside);
    }
    g_array_sort(ranges, by_address);
    return ranges;
}

static uint64_t watched_bytes(void) {
    Extent extent = take_extent(0);
    return reaches_pageable() ? extent.all_bytes : extent.other_bytes;
}

GArray *reachable_ranges(bool is_wide) {
    int device = device_if_open()->current();
    g_autoptr(GMutexLocker) locker = lock_tables();
    Listing *listing = &listings[is_wide];
    const uint64_t state[] = {(uint64_t)device,
                              memory_choices()->peers[device],
                              memory_choices()->pool_peers[device],
                              memory_last_serial() + memory_free_count(),
                              registrations,
                              is_wide ? watched_bytes() : 0};
    if (!listing->ranges || memcmp(state, listing->state, sizeof state) != 0) {
        g_clear_pointer(&listing->ranges, g_array_unref);
        listing->ranges = list_ranges(is_wide);
        memcpy(listing->state, state, sizeof state);
    }
    return g_array_ref(listing->ranges);
}

static int compare_to_address(const void *range, const void *address) {
    const ReachableRange *held = range;
    uint64_t at = *(const uint64_t *)address;
    return at < held->begin ? 1 : -(at >= held->end);
}

bool reachable_search(const GArray *ranges, uint64_t address, guint *index) {
    return g_array_binary_search((GArray *)ranges, &address, compare_to_address, index);
}

static bool find_listed(uint64_t address, ReachableRange *range) {
    g_autoptr(GArray) ranges = reachable_ranges(true);
    guint index;
    if (!reachable_search(ranges, address, &index))
        return false;
    *range = g_array_index(ranges, ReachableRange, index);
    return true;
}

bool reachable_find(uint64_t address, ReachableRange *range) {
    return find_listed(address, range) && range->kind != REACHABLE_PAGEABLE;
}

// The host may have moved a mapping, and left their total as it was.
bool reachable_find_any(uint64_t address, ReachableRange *range) {
    if (find_listed(address, range))
        return true;
    if (!reaches_pageable())
        return false;
    GMutexLocker *locker = lock_tables();
    listed = (Extent){0};
    g_clear_pointer(&listings[true].ranges, g_array_unref);
    g_mutex_locker_free(locker);
    return find_listed(address, range);
}

bool reachable_is_host(uint64_t address) {
    g_autoptr(GMutexLocker) locker = lock_tables();
    refresh_mappings(listed.known, true);
    for (guint i = 0; i < mappings->len; i++) {
        Mapping mapping = g_array_index(mappings, Mapping, i);
        if (address >= mapping.begin && address < mapping.end)
            return mapping.kind == MAPPING_HOST;
    }
    return false;
}
