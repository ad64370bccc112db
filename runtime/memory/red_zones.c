#include "runtime/memory/red_zones.h"

#include <stdatomic.h>
#include <string.h>

#include "runtime/memory/pool.h"
#include "runtime/shared/numbers.h"

enum {
    PATTERN = 0xcb,
    STAGING_BYTES = 2 << 20,
    STAGED_RUNS = 8,          // Fewer copies are not worth the pinning.
    BRIDGED_BYTES = 64 << 10, // Reading this much between two zones is quicker than a second copy.
};

// A stretch of an allocation's block.
typedef struct {
    const Allocation *allocation;
    uint64_t begin, end;
} Zone;

static struct {
    GMutex lock;
    GHashTable *painted;     // A set of records.
    GPtrArray *bare;         // Another for each device, by ordinal.
    atomic_bool any_is_bare; // On any device.
    atomic_bool is_exposed;
    bool has_damage;
    RedZoneDamage first_damage;
} watch;

static GMutexLocker *lock_sets(void) {
    GMutexLocker *locker = g_mutex_locker_new(&watch.lock);
    if (!watch.painted) {
        watch.painted = g_hash_table_new(NULL, NULL);
        watch.bare = g_ptr_array_new();
    }
    return locker;
}

static GHashTable *bare_on(int ordinal) {
    while (watch.bare->len <= (guint)ordinal)
        g_ptr_array_add(watch.bare, g_hash_table_new(NULL, NULL));
    return watch.bare->pdata[ordinal];
}

static void make_bare(const Allocation *allocation) {
    g_hash_table_add(bare_on(allocation->device), (void *)allocation);
    watch.any_is_bare = true;
}

// A large allocation starts its block, and has after it only what is left of its last page.
static void add_zones(GArray *zones, const Allocation *allocation) {
    uint64_t begin = allocation->block_offset, end = begin + allocation->size;
    Zone before = {allocation, begin - MIN(begin, POOL_RED_ZONE_BYTES), begin};
    Zone after = {allocation, end,
                  MIN(round_up(end, POOL_ALIGNMENT_BYTES) + POOL_RED_ZONE_BYTES,
                      round_up(end, DEVICE_PAGE_BYTES))};
    if (before.begin < before.end)
        g_array_append_val(zones, before);
    if (after.begin < after.end)
        g_array_append_val(zones, after);
}

static GArray *zones_of(GHashTable *allocations) {
    GArray *zones = g_array_new(false, false, sizeof(Zone));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, allocations);
    for (void *allocation; g_hash_table_iter_next(&iterator, &allocation, NULL);)
        add_zones(zones, allocation);
    return zones;
}

// Each allocation maps the whole of its block.
static void *address_of(const Zone *zone) {
    return (void *)(zone->allocation->address - zone->allocation->block_offset + zone->begin);
}

// Painting

void red_zones_add(const Allocation *allocation) {
    if (!allocation->block || allocation->kind == ALLOCATION_INTERNAL)
        return;
    g_autoptr(GMutexLocker) locker = lock_sets();
    make_bare(allocation);
}

void red_zones_paint(cudaStream_t stream) {
    if (!watch.any_is_bare)
        return;
    const Device *device = device_if_open();
    g_autoptr(GMutexLocker) locker = lock_sets();
    GHashTable *here = bare_on(device->current());
    g_autoptr(GArray) zones = zones_of(here);
    for (guint i = 0; i < zones->len; i++) {
        const Zone *zone = &g_array_index(zones, Zone, i);
        if (device->fill(address_of(zone), PATTERN, zone->end - zone->begin, stream))
            return;
    }
    for (guint i = 0; i < zones->len; i++)
        g_hash_table_add(watch.painted, (void *)g_array_index(zones, Zone, i).allocation);
    g_hash_table_remove_all(here);
    bool any = false;
    for (guint i = 0; i < watch.bare->len; i++)
        any |= g_hash_table_size(watch.bare->pdata[i]) > 0;
    watch.any_is_bare = any;
}

void red_zones_expose(void) {
    atomic_store_explicit(&watch.is_exposed, true, memory_order_relaxed);
}

void red_zones_abandon(void) {
    g_autoptr(GMutexLocker) locker = lock_sets();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, watch.painted);
    for (void *allocation; g_hash_table_iter_next(&iterator, &allocation, NULL);)
        make_bare(allocation);
    g_hash_table_remove_all(watch.painted);
}

// Examining

static void note_damage(const Allocation *allocation, int64_t offset) {
    if (!g_hash_table_remove(watch.painted, allocation))
        return; // Its other zone is damaged too.
    make_bare(allocation);
    if (watch.has_damage)
        watch.first_damage.others++;
    else
        watch.first_damage = (RedZoneDamage){*allocation, offset, 0};
    watch.has_damage = true;
}

static void examine_zone(const Zone *zone, const uint8_t *bytes) {
    uint64_t start = zone->allocation->block_offset, count = zone->end - zone->begin;
    if (bytes[0] == PATTERN && memcmp(bytes, bytes + 1, count - 1) == 0)
        return;
    for (uint64_t distance = 0; distance < count; distance++) {
        uint64_t at = zone->begin < start ? count - 1 - distance : distance;
        if (bytes[at] != PATTERN) {
            note_damage(zone->allocation, (int64_t)(zone->begin + at - start));
            return;
        }
    }
}

// Zones that are in order, in one block, and read by one copy.
typedef struct {
    const Zone *zones;
    size_t count;
} Run;

static size_t length_of(Run run) {
    return run.zones[run.count - 1].end - run.zones->begin;
}

// Copies into pinned memory are queued, where each into other memory would be waited for.
static uint8_t *staging_memory(void) {
    static uint64_t address;
    if (!address &&
        device_if_open()->pinned_allocate(STAGING_BYTES, cudaHostAllocPortable, &address))
        address = 0;
    return (uint8_t *)address;
}

// They are on one device, and take `length` bytes in all.
static void examine_runs(const Run *runs, size_t count, size_t length) {
    const Device *device = device_if_open();
    int current = device->current();
    bool is_read = !device->select(runs->zones->allocation->device);
    uint8_t *staging = count >= STAGED_RUNS && length <= STAGING_BYTES ? staging_memory() : NULL;
    g_autofree uint8_t *unpinned = staging ? NULL : g_malloc(length);
    uint8_t *bytes = staging ? staging : unpinned;
    for (size_t i = 0, at = 0; is_read && i < count; at += length_of(runs[i++]))
        is_read = !device->copy(bytes + at, address_of(runs[i].zones), length_of(runs[i]), NULL);
    is_read &= !device->stream_synchronize(NULL);
    device->select(current);
    for (size_t i = 0; is_read && i < count; bytes += length_of(runs[i++]))
        for (const Zone *zone = runs[i].zones; zone < runs[i].zones + runs[i].count; zone++)
            examine_zone(zone, bytes + (zone->begin - runs[i].zones->begin));
}

static int compare_zones(const void *a, const void *b) {
    const Zone *left = a, *right = b;
    if (left->allocation->block != right->allocation->block)
        return left->allocation->block < right->allocation->block ? -1 : 1;
    return compare_numbers(left->begin, right->begin);
}

static bool is_near(const Zone *zone, const Zone *next) {
    return zone->allocation->block == next->allocation->block &&
           next->begin - zone->end <= BRIDGED_BYTES;
}

static GArray *runs_of(GArray *zones) {
    g_array_sort(zones, compare_zones);
    GArray *runs = g_array_new(false, false, sizeof(Run));
    for (guint i = 0; i < zones->len; i++) {
        Run run = {&g_array_index(zones, Zone, i), 1};
        if (i > 0 && is_near(run.zones - 1, run.zones))
            g_array_index(runs, Run, runs->len - 1).count++;
        else
            g_array_append_val(runs, run);
    }
    return runs;
}

static void examine_zones(GArray *zones) {
    g_autoptr(GArray) array = runs_of(zones);
    const Run *runs = (const Run *)(void *)array->data;
    for (size_t first = 0, last = 0, length = 0; last < array->len; last++) {
        length += length_of(runs[last]);
        if (last + 1 < array->len && length + length_of(runs[last + 1]) <= STAGING_BYTES &&
            runs[last + 1].zones->allocation->device == runs[last].zones->allocation->device)
            continue;
        examine_runs(&runs[first], last + 1 - first, length);
        first = last + 1;
        length = 0;
    }
}

void red_zones_remove(const Allocation *allocation) {
    g_autoptr(GMutexLocker) locker = lock_sets();
    if (watch.is_exposed && g_hash_table_contains(watch.painted, allocation)) {
        g_autoptr(GArray) zones = g_array_new(false, false, sizeof(Zone));
        add_zones(zones, allocation);
        examine_zones(zones);
    }
    g_hash_table_remove(watch.painted, allocation);
    g_hash_table_remove(bare_on(allocation->device), allocation);
}

bool red_zones_examine(RedZoneDamage *damage) {
    g_autoptr(GMutexLocker) locker = lock_sets();
    if (atomic_exchange(&watch.is_exposed, false)) {
        g_autoptr(GArray) zones = zones_of(watch.painted);
        examine_zones(zones);
    }
    bool found = watch.has_damage;
    *damage = watch.first_damage;
    watch.has_damage = false;
    return found;
}
