#include "runtime/memory/ledger_index.h"

#include "runtime/memory/slots.h"
#include <stdatomic.h>

#include "runtime/shared/numbers.h"

enum { MOST_CHANGES = 64 };

struct LedgerIndex {
    Ledger *ledger;
    GTree *live;       // Address to record.
    GPtrArray *by_age; // The live records once they are asked for, until many change; or NULL.
    unsigned changes;  // Since they were asked for.
    GQueue freed;      // Records, the last freed first.
    GPtrArray *unused; // Records to fill before the ledger grows.
};

static int compare_serials(const void *a, const void *b) {
    const Allocation *first = *(Allocation *const *)a, *second = *(Allocation *const *)b;
    return compare_numbers(first->serial, second->serial);
}

// The process may be killed between any two stores, so a state follows what it vouches for.
static void set_state(Allocation *record, AllocationState state) {
    atomic_signal_fence(memory_order_seq_cst);
    record->state = state;
}

// Each checked launch asks for the list, so it is kept up unless nobody is asking.
static bool keeps_list(LedgerIndex *catalog) {
    if (++catalog->changes > MOST_CHANGES)
        g_clear_pointer(&catalog->by_age, g_ptr_array_unref);
    return catalog->by_age;
}

static void link_live(LedgerIndex *catalog, Allocation *record) {
    if (keeps_list(catalog))
        g_ptr_array_add(catalog->by_age, record);
    g_tree_insert(catalog->live, (void *)record->address, record);
    if (record->block)
        slots_occupy(record->address, record->address + record->size);
}

static void unlink_live(LedgerIndex *catalog, Allocation *record) {
    if (keeps_list(catalog))
        g_ptr_array_remove(catalog->by_age, record);
    g_tree_remove(catalog->live, (void *)record->address);
    if (record->block)
        slots_vacate(record->address, record->address + record->size);
}

static void recycle(LedgerIndex *catalog, Allocation *record) {
    set_state(record, ALLOCATION_UNUSED);
    g_ptr_array_add(catalog->unused, record);
}

static void remember_freed(LedgerIndex *catalog, Allocation *record) {
    g_queue_push_head(&catalog->freed, record);
    if (catalog->freed.length > LEDGER_FREED_LIMIT)
        recycle(catalog, g_queue_pop_tail(&catalog->freed));
}

// A stray write in an earlier worker must not take every later one down with it.
static bool lies_in_slots(const Allocation *record) {
    return record->block && slots_contain(record->address) && record->size < slot_range.bytes &&
           slots_contain(record->address + record->size);
}

LedgerIndex *ledger_index_new(Ledger *ledger) {
    LedgerIndex *catalog = g_new(LedgerIndex, 1);
    *catalog = (LedgerIndex){
        .ledger = ledger, .live = g_tree_new(compare_keys), .unused = g_ptr_array_new()};
    ledger->used = ledger_used(ledger);
    for (uint32_t i = 0; i < ledger->used; i++) {
        Allocation *record = &ledger->records[i];
        record->site = 0;
        if (lies_in_slots(record) && ledger_outlives_worker(record))
            link_live(catalog, record);
        else if (lies_in_slots(record) && record->state == ALLOCATION_FREED)
            remember_freed(catalog, record);
        else
            recycle(catalog, record);
    }
    return catalog;
}

bool ledger_index_is_full(const LedgerIndex *catalog) {
    return g_tree_nnodes(catalog->live) >= LEDGER_LIVE_LIMIT;
}

void ledger_index_add(LedgerIndex *catalog, const Allocation *allocation) {
    Ledger *ledger = catalog->ledger;
    GPtrArray *unused = catalog->unused;
    Allocation *record = unused->len ? g_ptr_array_steal_index(unused, unused->len - 1)
                                     : &ledger->records[ledger->used++];
    Allocation filled = *allocation;
    filled.state = ALLOCATION_UNUSED;
    filled.serial = ++ledger->last_serial;
    *record = filled;
    set_state(record, ALLOCATION_LIVE);
    link_live(catalog, record);
}

void ledger_index_retire(LedgerIndex *catalog, Allocation *record, const char *where) {
    unlink_live(catalog, record);
    g_strlcpy(record->freed_where, where, sizeof record->freed_where);
    set_state(record, ALLOCATION_FREED);
    remember_freed(catalog, record);
}

void ledger_index_drop(LedgerIndex *catalog, Allocation *record) {
    unlink_live(catalog, record);
    recycle(catalog, record);
}

static bool holds(const Allocation *record, uint64_t address) {
    return address == record->address || address - record->address < record->size;
}

// The live records that start last at or before `address`, and first after it; either may be NULL.
static void find_neighbours(const LedgerIndex *catalog, uint64_t address, Allocation **below,
                            Allocation **above) {
    GTreeNode *next = g_tree_upper_bound(catalog->live, (void *)address);
    GTreeNode *previous = next ? g_tree_node_previous(next) : g_tree_node_last(catalog->live);
    *below = previous ? g_tree_node_value(previous) : NULL;
    *above = next ? g_tree_node_value(next) : NULL;
}

Allocation *ledger_index_find(const LedgerIndex *catalog, uint64_t address) {
    Allocation *below, *above;
    find_neighbours(catalog, address, &below, &above);
    return below && holds(below, address) ? below : NULL;
}

Allocation *ledger_index_find_freed(const LedgerIndex *catalog, uint64_t address) {
    if (!slots_contain(address) || ledger_index_find(catalog, address))
        return NULL;
    for (const GList *link = catalog->freed.head; link; link = link->next)
        if (holds(link->data, address))
            return link->data;
    return NULL;
}

Allocation *ledger_index_nearest(const LedgerIndex *catalog, uint64_t address) {
    Allocation *below, *above;
    find_neighbours(catalog, address, &below, &above);
    if (!below || !above)
        return below ? below : above;
    bool below_is_nearer = holds(below, address) ||
                           address - (below->address + below->size) < above->address - address;
    return below_is_nearer ? below : above;
}

static GPtrArray *sort_by_age(const LedgerIndex *catalog) {
    GPtrArray *list = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(catalog->live); node; node = g_tree_node_next(node))
        g_ptr_array_add(list, g_tree_node_value(node));
    g_ptr_array_sort(list, compare_serials);
    return list;
}

GPtrArray *ledger_index_list(LedgerIndex *catalog) {
    if (!catalog->by_age)
        catalog->by_age = sort_by_age(catalog);
    catalog->changes = 0;
    return g_ptr_array_copy(catalog->by_age, NULL, NULL);
}
