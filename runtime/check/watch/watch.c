#include "runtime/check/watch/watch.h"

#include "runtime/check/watch/sightings.h"
#include "runtime/check/watch/stage.h"
#include "runtime/shared/numbers.h"

// A unit of fuel takes some ten nanoseconds.
enum {
    CELL_FUEL = 1400000,
    SAMPLE_FUEL = 500000,
    LATER_FUEL = 150000, // For a kernel's later launches in the cell.
    LEAST_FUEL = 40000,  // For a kernel that comes when the cell's is spent.
    WHOLE_FUEL = 150000, // A launch that takes no more is watched whole.
    RUN_FUEL = 5000,     // For making and clearing a run.
    // Under the full check:
    SCREENED_FUEL = 5000000, // A launch that takes more is worth a twin.
    FULL_PROBE_FUEL = 200000000,
};
enum { FEWEST_SAMPLED = 8, MOST_PROBED_LINES = 4 };

// One launch's runs.
typedef struct {
    const WatchRequest *request;
    Stage stage;
    GArray *blocks; // Of the latest run.
    Run latest;     // The one that has seen the most.
    GArray *sightings, *nan_blocks;
    bool has_false_values, is_interrupted;
} Watch;

static int64_t cell_fuel = CELL_FUEL;

void watch_begin_cell(void) {
    cell_fuel = CELL_FUEL;
}

bool watchable_is_users(const Watchable *kernel) {
    return kernel->roles->has_own_lines;
}

bool watchable_signals(const Watchable *kernel) {
    return kernel->roles->signals_host || kernel->roles->has_volatile_store;
}

// Runs

static const Program *program_of(Watchable *kernel, bool traces_nans) {
    if (!kernel->programs[traces_nans])
        kernel->programs[traces_nans] =
            watchable_decode(kernel, (Taps){.traces_nans = traces_nans});
    return kernel->programs[traces_nans];
}

static int64_t sample_fuel(const Watch *watch) {
    int64_t most = watch->request->is_first ? SAMPLE_FUEL : LATER_FUEL;
    return watch->request->is_full ? SAMPLE_FUEL : CLAMP(cell_fuel / 2, LEAST_FUEL, most);
}

// For a run that follows up what another has seen.
static int64_t probe_fuel(const Watch *watch) {
    return watch->request->is_full ? FULL_PROBE_FUEL : sample_fuel(watch);
}

// Returns the fuel that it used.
static int64_t start(Watch *watch, Run *run) {
    int64_t fuel = run->fuel;
    watch->stage.grid.program = program_of(watch->request->kernel, run->traces_nans);
    run->source = &watch->stage.source;
    run->grid = &watch->stage.grid;
    run->nan_blocks = watch->nan_blocks;
    watch->is_interrupted |= !runner_run(run);
    watch->has_false_values |= run->has_made_up_values;
    if (!watch->request->is_full)
        cell_fuel -= fuel - run->fuel + RUN_FUEL;
    return fuel - run->fuel;
}

static void collect(Watch *watch, const Run *run) {
    GHashTableIter all;
    g_hash_table_iter_init(&all, run->sightings);
    for (void *sighting; g_hash_table_iter_next(&all, NULL, &sighting);)
        if ((((Sighting *)sighting)->kind == FINDING_NAN) == run->traces_nans)
            g_array_append_vals(watch->sightings, sighting, 1);
}

// The first blocks and their neighbours on each axis, the ragged edges, and two in the middle.
static GArray *choose_sample(dim3 grid, uint64_t count) {
    uint64_t row = grid.x, plane = row * grid.y, middle = count / row / 2 * row + row / 2;
    const uint64_t chosen[] = {0, 1, count - 1, row, plane, row - 1, middle, middle + 1};
    GArray *sample = g_array_new(false, false, sizeof(uint64_t));
    for (size_t i = 0; i < G_N_ELEMENTS(chosen); i++) {
        bool is_new = chosen[i] < count;
        ARRAY_EACH (const uint64_t, earlier, sample)
            is_new &= *earlier != chosen[i];
        if (is_new)
            g_array_append_val(sample, chosen[i]);
    }
    return sample;
}

// Replaces the watch's latest run. Takes `blocks`, which may be NULL.
static int64_t run_next(Watch *watch, GArray *blocks, int64_t fuel) {
    Run *run = &watch->latest;
    run_clear(run);
    g_clear_pointer(&watch->blocks, g_array_unref);
    *run =
        (Run){.blocks = watch->blocks = blocks, .fuel = fuel, .stops_at_error = fuel == INT64_MAX};
    int64_t used = start(watch, run);
    collect(watch, run);
    return used;
}

// Equal values in one block say nothing of another's, so then none can stand for the rest.
static bool run_screened(Watch *watch, Error *err) {
    bool stand_for_all = false;
    GArray *blocks = watch->request->screen(watch->request->state, &stand_for_all, err);
    if (!blocks)
        return err->kind;
    run_next(watch, blocks, INT64_MAX);
    return watch->latest.has_error || watch->latest.obstacle ||
           (stand_for_all && !watch->latest.has_equal_writes);
}

// A sample comes first, so that a mistake that it shows is reported in the same words at each
// level.
static void run_blocks(Watch *watch, Error *err) {
    const Run *run = &watch->latest;
    bool is_full = watch->request->is_full,
         is_sampled = watch->stage.cluster_count > FEWEST_SAMPLED;
    int64_t used = run_next(
        watch,
        is_sampled ? choose_sample(grid_in_clusters(&watch->stage.grid), watch->stage.cluster_count)
                   : NULL,
        sample_fuel(watch));
    double whole_fuel = (double)(used - run->mirror_fuel) / (double)run->block_count *
                        (double)watch->stage.block_count;
    if (run->obstacle || (!is_sampled && !run->is_cut) || (is_full && run->has_error))
        return;
    if (!is_full && !run->is_cut && whole_fuel <= (double)MIN(WHOLE_FUEL, cell_fuel / 2))
        run_next(watch, NULL, sample_fuel(watch));
    bool is_long = is_sampled && watch->stage.cluster_count == watch->stage.block_count &&
                   (run->is_cut || whole_fuel > SCREENED_FUEL);
    if (is_full && !(is_long && run_screened(watch, err)))
        run_next(watch, NULL, INT64_MAX);
}

// Whether a lock orders two accesses can depend on who takes it first.
static void run_backward(Watch *watch, const Run *forward) {
    g_auto(Run) run = {.blocks = forward->blocks,
                       .is_backward = true,
                       .stops_at_error = true,
                       .fuel = probe_fuel(watch)};
    start(watch, &run);
    collect(watch, &run);
}

static int compare_blocks(const void *a, const void *b) {
    return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void trace_nans(Watch *watch, GArray *blocks) {
    g_array_sort(blocks, compare_blocks);
    g_auto(Run)
        run = {.blocks = blocks,
               .traces_nans = true,
               .fuel = watch->request->is_full ? FULL_PROBE_FUEL : (int64_t)4 * SAMPLE_FUEL};
    start(watch, &run);
    collect(watch, &run);
}

// Doubtful values

// Kernels often read a value that means nothing and then ignore it. So its block is run again with
// other values in its place, to see whether anything that it stores or prints depends on it.
static bool is_value_used(Watch *watch, const Sighting *sighting) {
    static const uint8_t fillers[] = {0x00, 0xff, 0x7f};
    bool is_read = sighting->kind == FINDING_UNWRITTEN;
    if (watch->has_false_values)
        return is_read && !sighting->is_shared;
    g_autoptr(GArray) block = g_array_new(false, false, sizeof(uint64_t));
    g_array_append_vals(block,
                        &(uint64_t){grid_cluster_of(&watch->stage.grid, sighting->first.block)}, 1);
    int64_t fuel = probe_fuel(watch);
    uint64_t digest = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(fillers); i++) {
        g_auto(Run) run = {.blocks = block,
                           .fuel = fuel,
                           .probe = {sighting->kind, sighting->first.role->own_line, fillers[i]}};
        start(watch, &run);
        if (i > 0 && run.digest != digest)
            return true;
        if (i == 0 && ((run.is_cut && !run.has_stored) || run.obstacle || !run.met_probe))
            return is_read;
        digest = run.digest;
    }
    return false;
}

static bool is_doubtful(FindingKind kind) {
    return kind == FINDING_UNWRITTEN || kind == FINDING_STRAY_SHUFFLE;
}

static int compare_sightings(const void *a, const void *b) {
    return sighting_compare(a, b);
}

// Lost updates leave no element unwritten, and code that counts on a warp's step is run in step.
static bool may_cause(const Sighting *earlier, const Sighting *later) {
    bool loses_updates = earlier->kind == FINDING_RACE &&
                         (earlier->first.role->accumulates || earlier->second.role->accumulates);
    return finding_error(earlier->kind) != finding_error(later->kind) &&
           earlier->kind != FINDING_WARP_RACE && earlier->kind != FINDING_TEST_RACE &&
           !(loses_updates && later->kind == FINDING_UNWRITTEN);
}

// Leaves the first for each line, of the kinds that no other can have caused.
static void sift(Watch *watch) {
    GArray *all = watch->sightings;
    g_autoptr(GArray) seen = g_array_new(false, false, sizeof(Sighting));
    unsigned probed = 0;
    g_array_sort(all, compare_sightings);
    watch->sightings = g_array_new(false, false, sizeof(Sighting));
    ARRAY_EACH (const Sighting, sighting, all) {
        const Sighting *first =
            watch->sightings->len ? (Sighting *)(void *)watch->sightings->data : NULL;
        if (first && may_cause(first, sighting))
            continue;
        if (sightings_share_line(seen, sighting) ||
            (sighting->kind == FINDING_DIVISION && watch->has_false_values))
            continue;
        g_array_append_vals(seen, sighting, 1);
        if (!is_doubtful(sighting->kind) ||
            ((watch->request->is_full || probed++ < MOST_PROBED_LINES) &&
             is_value_used(watch, sighting)))
            g_array_append_vals(watch->sightings, sighting, 1);
    }
    g_array_unref(all);
}

// The whole

// Where stores land may depend on the order of the threads, which the device chooses anew.
static bool stores_the_same(const Watch *watch, const Run *run) {
    const Roles *roles = watch->stage.source.roles;
    return !run->blocks && !run->is_cut && !run->obstacle && !run->has_error &&
           !watch->has_false_values && !roles->is_unsteady && !roles->uses_atomic_results;
}

WatchOutcome watch_launch(const WatchRequest *request, Error *err) {
    Watchable *kernel = request->kernel;
    const DeviceLaunch *launch = request->launch;
    if (kernel->roles->has_too_many)
        return (WatchOutcome){.obstacle = "its code is too long"};
    const Program *program = program_of(kernel, false);
    Watch watch = {request, .has_false_values = request->has_old_values};
    if (!stage_set(&watch.stage, kernel, program, launch, request->cluster, request->targets))
        return (WatchOutcome){0};
    watch.stage.source.is_full = request->is_full;
    watch.sightings = g_array_new(false, false, sizeof(Sighting));
    watch.nan_blocks = g_array_new(false, false, sizeof(uint64_t));

    Run *run = &watch.latest;
    run_blocks(&watch, err);
    WatchOutcome outcome = {.obstacle = run->obstacle};
    if (request->is_full && run->is_cut && !run->has_error && !run->obstacle)
        outcome.obstacle = "its blocks synchronise too many times";
    if (stores_the_same(&watch, run))
        mirror_list_stores(run->mirror,
                           outcome.stored = g_array_new(false, false, sizeof(Stretch)));
    g_clear_pointer(&run->mirror, mirror_free);
    if (run->took_lock && !run->has_error)
        run_backward(&watch, run);
    if (watch.nan_blocks->len && !watch.has_false_values)
        trace_nans(&watch, watch.nan_blocks);
    sift(&watch);
    if (watch.is_interrupted)
        running_may_continue(err);
    else if (!err->kind)
        sightings_report(watch.sightings,
                         &(SightingContext){&watch.stage.source, launch, program, request->site},
                         err);
    run_clear(run);
    stage_clear(&watch.stage);
    g_clear_pointer(&watch.blocks, g_array_unref);
    g_array_unref(watch.nan_blocks);
    g_array_unref(watch.sightings);
    return outcome;
}
