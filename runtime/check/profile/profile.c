#include "runtime/check/profile/profile.h"

#include "runtime/base/running.h"
#include "runtime/check/profile/counter.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/text.h"

// In a Run's fuel.
enum {
    WHOLE_FUEL = 24000000, // A kernel's launches are counted whole for as long as this lasts.
    SAMPLE_FUEL = 6000000, // For a sample of a larger launch.
    LONGEST_FUEL = 64000000,
    STRETCH_FUEL = 160000000, // Past this, a kernel gets one sample.
    LAUNCH_FUEL = 20000,
};
enum { MOST_PUT_OFF = 64, FIRST_SAMPLE = 4 }; // For each kernel.

// All the launches of one name.
typedef struct {
    Tally *tally;
    double threads, counted_threads;
    int64_t fuel_used;
    unsigned put_off;
} Subject;

static struct {
    GQueue subjects;
    GHashTable *counters; // By Watchable.
    GQueue put_off;       // Of ProfiledLaunch, each with a launch and arguments of its own.
    Store copies;
    int64_t fuel_used;
} profile;

static uint64_t volume(dim3 size) {
    return (uint64_t)size.x * size.y * size.z;
}

static Subject *subject_of(const Watchable *kernel) {
    const char *symbol = g_intern_string(kernel->source->symbol);
    for (const GList *link = profile.subjects.head; link; link = link->next)
        if (((Subject *)link->data)->tally->kernel.symbol == symbol)
            return link->data;
    Subject *subject = g_memdup2(&(Subject){.tally = tally_new()}, sizeof *subject);
    g_autofree char *name = text_kernel_name(symbol);
    subject->tally->kernel = (KernelProfile){.name = g_intern_string(name), symbol};
    g_queue_push_tail(&profile.subjects, subject);
    return subject;
}

static Counter *counter_of(Watchable *kernel, Tally *tally) {
    if (!profile.counters)
        profile.counters = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)counter_free);
    if (!g_hash_table_contains(profile.counters, kernel))
        g_hash_table_insert(profile.counters, kernel, counter_new(kernel, tally));
    return g_hash_table_lookup(profile.counters, kernel);
}

static void note_geometry(KernelProfile *kernel, const ProfiledLaunch *given) {
    const DeviceLaunch *launch = given->launch;
    struct cudaFuncAttributes attributes = {0};
    device_if_open()->kernel_attributes(launch->kernel, &attributes);
    kernel->blocks = volume(launch->grid);
    kernel->counted_blocks = 0;
    memcpy(kernel->block, (uint64_t[]){launch->block.x, launch->block.y, launch->block.z},
           sizeof kernel->block);
    kernel->registers = attributes.numRegs;
    kernel->shared_bytes = (int)(attributes.sharedSizeBytes + launch->shared_bytes);
}

bool profile_enter(const ProfiledLaunch *launch) {
    Subject *subject = subject_of(launch->kernel);
    KernelProfile *kernel = &subject->tally->kernel;
    subject->threads +=
        (double)volume(launch->launch->grid) * (double)volume(launch->launch->block);
    if (volume(launch->launch->grid) > kernel->blocks)
        note_geometry(kernel, launch);
    return !kernel->launches++ ||
           (subject->fuel_used < WHOLE_FUEL && profile.fuel_used < STRETCH_FUEL &&
            subject->put_off < MOST_PUT_OFF && !kernel->obstacle);
}

// Counting

// One from each of `wanted` equal stretches of the grid, at a place that falls into step with no
// row.
static GArray *choose_clusters(uint64_t wanted, uint64_t count) {
    const double golden = 0.6180339887498949;
    GArray *chosen = g_array_sized_new(false, false, sizeof(uint64_t), (guint)wanted);
    for (uint64_t i = 0; i < wanted; i++) {
        uint64_t begin = (uint64_t)((long double)count * i / wanted),
                 end = (uint64_t)((long double)count * (i + 1) / wanted);
        double turns = 0.5 + golden * (double)i;
        begin += (uint64_t)((turns - (double)(uint64_t)turns) * (double)(end - begin));
        g_array_append_val(chosen, begin);
    }
    return chosen;
}

typedef struct {
    uint64_t clusters;
    int64_t fuel_used;
    bool is_cut, has_made_up_values;
    const char *obstacle;
} Attempt;

// Its counts replace the counter's fresh ones.
static Attempt attempt(const Stage *stage, Counter *counter, uint64_t clusters) {
    counter_take_fresh(counter, 0);
    g_autoptr(GArray) chosen =
        clusters < stage->cluster_count ? choose_clusters(clusters, stage->cluster_count) : NULL;
    g_auto(Run) run = {&stage->source, &stage->grid, chosen, .fuel = LONGEST_FUEL};
    runner_run(&run);
    return (Attempt){clusters, LONGEST_FUEL - run.fuel, run.is_cut, run.has_made_up_values,
                     run.obstacle};
}

// A first sample tells how many more can be had. Blocks that wait for each other go all at once.
static Attempt count_enough(const Stage *stage, Counter *counter, int64_t whole_fuel) {
    uint64_t all = stage->cluster_count;
    if (stage->grid.cooperative)
        return attempt(stage, counter, all);
    Attempt first = attempt(stage, counter, 1);
    if (!first.is_cut && all > 1 && first.fuel_used * FIRST_SAMPLE < SAMPLE_FUEL)
        first = attempt(stage, counter, MIN(FIRST_SAMPLE, all));
    double each = (double)first.fuel_used / (double)first.clusters;
    uint64_t wanted =
        each * (double)all <= (double)whole_fuel ? all : (uint64_t)(SAMPLE_FUEL / each);
    if (first.is_cut || first.obstacle || MIN(wanted, all) <= first.clusters)
        return first;
    Attempt next = attempt(stage, counter, MIN(wanted, all));
    return next.is_cut ? attempt(stage, counter, MAX(next.clusters / 16, 1)) : next;
}

void profile_count(const ProfiledLaunch *given, bool has_own_values) {
    const DeviceLaunch *launch = given->launch;
    Subject *subject = subject_of(given->kernel);
    KernelProfile *kernel = &subject->tally->kernel;
    Counter *counter = counter_of(given->kernel, subject->tally);
    Targets targets;
    targets_find(given->kernel->addresses->facts, launch->arguments, &targets);
    g_auto(Stage) stage = {0};
    if (!stage_set(&stage, given->kernel, counter_program(counter), launch, given->cluster,
                   &targets))
        return;
    Attempt done = count_enough(&stage, counter, profile.fuel_used < STRETCH_FUEL ? WHOLE_FUEL : 0);
    subject->fuel_used += done.fuel_used + LAUNCH_FUEL;
    profile.fuel_used += done.fuel_used + LAUNCH_FUEL;
    if (done.obstacle || done.is_cut)
        kernel->obstacle =
            done.obstacle ? done.obstacle : "a block runs too long, or waits for others";
    counter_take_fresh(counter, (double)stage.cluster_count / (double)done.clusters);
    subject->counted_threads += (double)stage.block_count * (double)volume(launch->block);
    kernel->counted_launches++;
    if (stage.block_count == kernel->blocks)
        kernel->counted_blocks = done.clusters * (stage.block_count / stage.cluster_count);
    kernel->is_estimated |= done.clusters < stage.cluster_count || kernel->obstacle ||
                            (!has_own_values && given->kernel->addresses->reads);
}

// Putting off

static void *keep_copy(const void *bytes, size_t size) {
    return store_keep(&profile.copies, g_memdup2(bytes, size));
}

void profile_put_off(const ProfiledLaunch *given) {
    const PtxFunction *entry = given->kernel->addresses->facts->program.entry;
    DeviceLaunch *launch = keep_copy(given->launch, sizeof *launch);
    launch->arguments = store_keep(&profile.copies, g_new(void *, entry->parameter_count + 1));
    for (size_t i = 0; i < entry->parameter_count; i++)
        launch->arguments[i] = keep_copy(given->launch->arguments[i], entry->parameters[i]->bytes);
    launch->stream = NULL; // Its own may have gone by then.
    launch->attribute_count = 0;
    subject_of(given->kernel)->put_off++;
    g_queue_push_tail(&profile.put_off, keep_copy(&(ProfiledLaunch){given->kernel, launch,
                                                                    given->cluster, given->device},
                                                  sizeof *given));
}

bool profile_is_behind(void) {
    return profile.put_off.length > 0;
}

void profile_catch_up(void) {
    for (const ProfiledLaunch *launch; (launch = g_queue_pop_head(&profile.put_off));) {
        g_auto(DeviceVisit) visit = device_visit(launch->device);
        if (subject_of(launch->kernel)->fuel_used < WHOLE_FUEL && !running_interrupted())
            profile_count(launch, false);
    }
    store_clear(&profile.copies);
}

GArray *profile_take(Store *store) {
    GArray *kernels = g_array_new(false, false, sizeof(KernelProfile));
    g_queue_clear(&profile.put_off);
    store_clear(&profile.copies);
    g_clear_pointer(&profile.counters, g_hash_table_unref);
    for (Subject *subject; (subject = g_queue_pop_head(&profile.subjects)); g_free(subject)) {
        KernelProfile *own = &subject->tally->kernel;
        own->is_estimated |= own->counted_launches < own->launches;
        if (subject->counted_threads > 0) {
            KernelProfile kernel =
                tally_finish(subject->tally, subject->threads / subject->counted_threads, store);
            g_array_append_val(kernels, kernel);
        }
        tally_free(subject->tally);
    }
    profile.fuel_used = 0;
    return kernels;
}
