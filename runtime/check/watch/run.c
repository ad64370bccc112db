#include "runtime/check/watch/run.h"

#include "runtime/shared/numbers.h"

enum { SPARE_TICKS = 64 };

void run_clear(Run *run) {
    g_clear_pointer(&run->mirror, mirror_free);
    g_clear_pointer(&run->sightings, g_hash_table_unref);
}

bool run_charge(Warp *warp, int64_t fuel) {
    Watched *watched = watched_of(warp);
    Run *run = watched->run;
    if (run->fuel != INT64_MAX) {
        fuel += mirror_fuel(run->mirror) - run->mirror_fuel;
        run->mirror_fuel = mirror_fuel(run->mirror);
        run->fuel -= fuel;
        watched->fuel -= fuel;
    }
    bool has_time = (watched->order.now + SPARE_TICKS) >> run->time_bits == 0;
    if (watched->fuel >= 0 && run->fuel >= 0 && has_time)
        return true;
    run->is_cut = watched->is_cut = true;
    warp_abandon_block(warp);
    return false;
}

void run_give_up(Warp *warp, const Op *op, const char *obstacle) {
    Run *run = watched_of(warp)->run;
    g_mutex_lock(&run->lock);
    run->obstacle = run->obstacle ? run->obstacle : obstacle;
    g_mutex_unlock(&run->lock);
    warp_fail(warp, op, 0, cudaErrorNotSupported, ERROR_UNSUPPORTED, "%s", obstacle);
}

uint64_t run_block_number(const Run *run, uint64_t position) {
    unsigned size = grid_cluster_size(run->grid);
    uint64_t cluster = (run->is_backward ? run->block_count - 1 - position : position) / size;
    return grid_block_in(run->grid,
                         run->blocks ? g_array_index(run->blocks, uint64_t, cluster) : cluster,
                         (unsigned)(position % size));
}

static uint64_t last_block(const Sighting *sighting) {
    return MAX(sighting->first.block, sighting->second.block);
}

static unsigned second_number(const Sighting *sighting) {
    return sighting->second.role ? sighting->second.role->number : 0;
}

static unsigned legacy_number(const Sighting *sighting) {
    return sighting->kind == FINDING_WARP_RACE ? sighting->first.role->number : 0;
}

// Of a race, the threads that are furthest apart are the plainest example.
int sighting_compare(const Sighting *a, const Sighting *b) {
    const uint64_t keys[][2] = {{a->kind, b->kind},
                                {legacy_number(a), legacy_number(b)},
                                {last_block(a), last_block(b)},
                                {!a->is_shared, !b->is_shared},
                                {a->address, b->address},
                                {a->first.block, b->first.block},
                                {a->first.thread, b->first.thread},
                                {b->second.thread, a->second.thread},
                                {a->first.role->number, b->first.role->number},
                                {second_number(a), second_number(b)}};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] != keys[i][1])
            return compare_numbers(keys[i][0], keys[i][1]);
    return 0;
}

void run_note(Run *run, const Sighting *sighting) {
    void *key = GUINT_TO_POINTER(sighting->kind << ROLE_BITS | sighting->first.role->number);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->lock);
    Sighting *kept = g_hash_table_lookup(run->sightings, key);
    if (!kept)
        g_hash_table_insert(run->sightings, key, g_memdup2(sighting, sizeof *sighting));
    else if (sighting->kind >= FINDING_RACE && sighting->kind <= FINDING_UNWRITTEN
                 ? sighting_compare(sighting, kept) < 0
                 : last_block(sighting) < last_block(kept))
        *kept = *sighting;
    if (sighting->kind <= FINDING_WARP_RACE)
        run->has_error = true;
}
