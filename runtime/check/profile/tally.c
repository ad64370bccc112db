#include "runtime/check/profile/tally.h"

#include <math.h>

enum { MOST_PATTERNS = 256 };

static guint hash_pattern(const void *pattern) {
    const WarpRequest *request = pattern;
    uint64_t hash = request->lanes;
    for (int lane = 0; lane < REQUEST_LANES; lane++)
        hash += request->addresses[lane] * (uint64_t)(2 * lane + 1);
    return (guint)hash;
}

static gboolean are_one_pattern(const void *a, const void *b) {
    return memcmp(a, b, sizeof(WarpRequest)) == 0;
}

static void free_access(void *data) {
    AccessTally *access = data;
    g_hash_table_unref(access->patterns);
    g_free(access);
}

Tally *tally_new(void) {
    Tally *tally = g_new0(Tally, 1);
    tally->lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    tally->accesses = g_ptr_array_new_with_free_func(free_access);
    return tally;
}

void tally_free(Tally *tally) {
    g_hash_table_unref(tally->lines);
    g_ptr_array_unref(tally->accesses);
    g_free(tally);
}

ProfileLine *tally_line(Tally *tally, const char *place) {
    ProfileLine *line = g_hash_table_lookup(tally->lines, place);
    if (!line)
        g_hash_table_insert(tally->lines, (void *)place,
                            line = g_memdup2(&(ProfileLine){.place = place}, sizeof *line));
    return line;
}

AccessTally *tally_access(Tally *tally, const ProfileAccess *wanted) {
    for (guint i = 0; i < tally->accesses->len; i++) {
        AccessTally *access = tally->accesses->pdata[i];
        const ProfileAccess *own = &access->total;
        if (own->place == wanted->place && own->space == wanted->space &&
            own->deed == wanted->deed && own->parameter == wanted->parameter &&
            g_str_equal(own->array.label, wanted->array.label))
            return access;
    }
    AccessTally *access = g_new0(AccessTally, 1);
    access->total = *wanted;
    access->patterns = g_hash_table_new_full(hash_pattern, are_one_pattern, g_free, NULL);
    g_ptr_array_add(tally->accesses, access);
    return access;
}

static Pattern pattern_of(const WarpRequest *request, uint64_t origin) {
    Pattern pattern = {*request, 1};
    for (int lane = 0; lane < REQUEST_LANES; lane++)
        pattern.request.addresses[lane] =
            request->lanes >> lane & 1 ? request->addresses[lane] - origin : 0;
    return pattern;
}

static void note_pattern(AccessTally *access, Pattern pattern) {
    Pattern *known = g_hash_table_lookup(access->patterns, &pattern);
    if (known)
        known->count++;
    else if (g_hash_table_size(access->patterns) < MOST_PATTERNS)
        g_hash_table_add(access->patterns, g_memdup2(&pattern, sizeof pattern));
}

void tally_request(AccessTally *access, const WarpRequest *request, uint64_t origin) {
    MemorySpace space = access->total.space;
    unsigned lanes = (unsigned)__builtin_popcount(request->lanes);
    access->fresh.requests++;
    access->fresh.lanes += lanes;
    access->fresh.bytes += (uint64_t)lanes * request->width;
    if (space == MEMORY_LOCAL)
        return;
    bool is_shared = space == MEMORY_SHARED;
    unsigned cost = is_shared ? request_wavefronts(request) : request_sectors(request);
    unsigned ideal = request_ideal(request, cost, is_shared);
    access->fresh.cost += cost;
    access->fresh.ideal += ideal;
    if (access->total.deed == DEED_UPDATES)
        access->fresh.collisions += request_collisions(request);
    if (!access->worst.count || cost - ideal > access->worst_excess) {
        access->worst = pattern_of(request, origin);
        access->worst_excess = cost - ideal;
    }
    if (is_shared)
        note_pattern(access, pattern_of(request, origin));
}

void tally_take_fresh(Tally *tally, double scale) {
    for (guint i = 0; i < tally->accesses->len; i++) {
        AccessTally *access = tally->accesses->pdata[i];
        ProfileAccess *total = &access->total;
        total->requests += scale * (double)access->fresh.requests;
        total->lanes += scale * (double)access->fresh.lanes;
        total->bytes += scale * (double)access->fresh.bytes;
        total->cost += scale * (double)access->fresh.cost;
        total->ideal += scale * (double)access->fresh.ideal;
        total->collisions += scale * (double)access->fresh.collisions;
        memset(&access->fresh, 0, sizeof access->fresh);
    }
}

// Finishing

static void scale_all(double *const *counts, double scale) {
    for (; *counts; counts++)
        **counts = round(**counts * scale);
}

static Bytes list_patterns(const AccessTally *access, Store *store) {
    Pattern *all = store_keep(store, g_new(Pattern, g_hash_table_size(access->patterns) + 1));
    size_t count = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, access->patterns);
    for (void *pattern; g_hash_table_iter_next(&each, &pattern, NULL);)
        all[count++] = *(const Pattern *)pattern;
    return (Bytes){(const char *)all, count * sizeof *all};
}

static GArray *finish_accesses(const Tally *tally, double scale, Store *store) {
    GArray *all = g_array_new(false, false, sizeof(ProfileAccess));
    bool has_conflict = false;
    for (guint i = 0; i < tally->accesses->len; i++) {
        const AccessTally *access = tally->accesses->pdata[i];
        has_conflict |= access->total.space == MEMORY_SHARED && access->worst_excess;
    }
    for (guint i = 0; i < tally->accesses->len; i++) {
        const AccessTally *access = tally->accesses->pdata[i];
        ProfileAccess own = access->total;
        scale_all((double *[]){&own.requests, &own.lanes, &own.bytes, &own.cost, &own.ideal,
                               &own.collisions, NULL},
                  scale);
        own.worst =
            (Bytes){store_keep(store, g_memdup2(&access->worst, sizeof(Pattern))), sizeof(Pattern)};
        if (has_conflict)
            own.patterns = list_patterns(access, store);
        if (own.requests > 0)
            g_array_append_val(all, own);
    }
    return all;
}

KernelProfile tally_finish(const Tally *tally, double scale, Store *store) {
    KernelProfile kernel = tally->kernel;
    for (int kind = 0; kind < MATH_KINDS; kind++)
        kernel.flops[kind] = round(kernel.flops[kind] * scale);
    GArray *lines = g_array_new(false, false, sizeof(ProfileLine));
    GHashTableIter each;
    g_hash_table_iter_init(&each, tally->lines);
    for (void *line; g_hash_table_iter_next(&each, NULL, &line);) {
        ProfileLine own = *(const ProfileLine *)line;
        scale_all((double *[]){&own.instructions, &own.slots, &own.lanes, &own.doubles, NULL},
                  scale);
        g_array_append_val(lines, own);
    }
    store_keep_list(store, &kernel.lines, lines);
    store_keep_list(store, &kernel.accesses, finish_accesses(tally, scale, store));
    return kernel;
}
