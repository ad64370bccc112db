#include "runtime/cpu/interpreter/regions.h"

#include <glib.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "runtime/cpu/interpreter/backing.h"
#include "runtime/memory/slots.h"
#include "runtime/shared/numbers.h"

#define HIDDEN_BYTES (UINT64_C(1) << (addresses_are_few() ? 35 : 40))
enum { HIDDEN_GAP_BYTES = 1 << 16 };

static struct {
    GRWLock lock;
    GTree *added; // From `begin` to its Region.
    _Atomic uint64_t removals;
} regions;

// What this thread has found lately, since cores would else fight over the lock at each access.
static _Thread_local struct {
    Region found[8];
    unsigned count;
    uint64_t removals;
} recent;

static const Region *last_starting_by(uint64_t address) {
    if (!regions.added)
        return NULL;
    GTreeNode *after = g_tree_upper_bound(regions.added, (void *)address);
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(regions.added);
    return node ? g_tree_node_value(node) : NULL;
}

bool regions_find(uint64_t address, Region *region) {
    if (slots_contain(address))
        return backing_find(address, region);
    uint64_t removals = regions.removals;
    if (recent.removals != removals)
        recent.count = 0, recent.removals = removals;
    for (size_t i = 0; i < MIN(recent.count, G_N_ELEMENTS(recent.found)); i++) {
        if (address < recent.found[i].begin || address >= recent.found[i].end)
            continue;
        *region = recent.found[i];
        return true;
    }
    g_rw_lock_reader_lock(&regions.lock);
    const Region *candidate = last_starting_by(address);
    bool found = candidate && address < candidate->end;
    if (found)
        *region = recent.found[recent.count++ % G_N_ELEMENTS(recent.found)] = *candidate;
    g_rw_lock_reader_unlock(&regions.lock);
    return found;
}

bool regions_add(Region region) {
    g_rw_lock_writer_lock(&regions.lock);
    if (!regions.added)
        regions.added = g_tree_new(compare_keys);
    const Region *before = last_starting_by(MAX(region.begin, region.end - 1));
    bool fits = !before || (before->end <= region.begin && before->begin != region.begin);
    if (fits)
        g_tree_insert(regions.added, (void *)region.begin, g_memdup2(&region, sizeof region));
    g_rw_lock_writer_unlock(&regions.lock);
    return fits;
}

bool regions_remove(uint64_t begin, Region *removed) {
    g_rw_lock_writer_lock(&regions.lock);
    g_autofree Region *region = regions.added ? g_tree_lookup(regions.added, (void *)begin) : NULL;
    if (region)
        g_tree_remove(regions.added, (void *)begin);
    regions.removals++;
    g_rw_lock_writer_unlock(&regions.lock);
    if (region && removed)
        *removed = *region;
    return region != NULL;
}

uint64_t regions_hidden_address(uint64_t bytes) {
    static void *range = MAP_FAILED;
    static uint64_t used;
    g_rw_lock_writer_lock(&regions.lock);
    if (range == MAP_FAILED)
        range =
            mmap(NULL, HIDDEN_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    uint64_t address = 0, taken = (bytes / HIDDEN_GAP_BYTES + 2) * HIDDEN_GAP_BYTES;
    if (range != MAP_FAILED && bytes < HIDDEN_BYTES &&
        used + taken + HIDDEN_GAP_BYTES <= HIDDEN_BYTES) {
        address = ((uint64_t)range / HIDDEN_GAP_BYTES + 1) * HIDDEN_GAP_BYTES + used;
        used += taken;
    }
    g_rw_lock_writer_unlock(&regions.lock);
    return address;
}
