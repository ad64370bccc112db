// Advice on how a kernel's threads use the multiprocessors.
#include <inttypes.h>
#include <math.h>

#include "kernel/display/profile/advice.h"
#include "runtime/shared/architecture.h"
#include "runtime/shared/places.h"
#include "runtime/shared/text.h"

#define DIVERGENT_SHARE 0.6 // Of the lanes that a line could have.
#define SPARSE_SHARE 0.75   // Of a warp's lanes, or of the multiprocessors.
#define LOW_OCCUPANCY 0.25
// Instructions of warps: idle ones for each warp, and those of a kernel worth a remark.
enum { LEAST_IDLE = 12, LONG_KERNEL = 1000 };
enum { LONG_BLOCK_COST = 8000 };         // It takes longer than its launch.
enum { SMALL_GPU_MULTIPROCESSORS = 32 }; // What the CPU device's launches are judged by.

typedef struct {
    const Profile *profile;
    const KernelProfile *kernel;
    KernelTotals totals;
    double block_warps, blocks; // The second is of all launches.
    GArray *all;
} Subject;

G_GNUC_PRINTF(5, 6)
static void add(const Subject *subject, const char *kind, const char *place, double saving,
                const char *format, ...) {
    va_list args;
    va_start(args, format);
    Advice advice = {kind, subject->kernel, place, NULL, saving, g_strdup_vprintf(format, args)};
    va_end(args);
    g_array_append_val(subject->all, advice);
}

static void advise_on_lanes(const Subject *subject) {
    double fill = subject->totals.block_threads / (subject->block_warps * REQUEST_LANES);
    if (fill <= SPARSE_SHARE && subject->totals.instructions >= LONG_KERNEL)
        add(subject, "block", NULL, subject->totals.cost * (1 - fill),
            "blocks of %.0f thread%s use %.0f%% of their warps' lanes; make the size a multiple of "
            "32, such as 256.",
            subject->totals.block_threads, text_plural((uint64_t)subject->totals.block_threads),
            100 * fill);
    const ProfileLine *worst = NULL;
    double idle = 0, most = 0;
    LIST_EACH (ProfileLine, line, subject->kernel->lines) {
        double share = line->slots > 0 ? line->lanes / (line->slots * fill) : 1;
        double own = line->place && line->is_scattered && share <= DIVERGENT_SHARE
                         ? line->instructions * (1 - share)
                         : 0;
        worst = own > most ? line : worst;
        most = MAX(most, own);
        idle += own;
    }
    if (worst && idle >= ADVICE_LEAST_SHARE * subject->totals.instructions &&
        idle >= LEAST_IDLE * subject->blocks * subject->block_warps)
        add(subject, "divergence", worst->place, idle * MEASURES_INSTRUCTION_COST,
            "only %.0f%% of a warp's lanes are at work here, as its threads diverge; give the "
            "threads that take the same path neighbouring numbers.",
            100 * worst->lanes / worst->slots);
}

static int multiprocessors_of(const Profile *profile) {
    return profile->on_cpu ? SMALL_GPU_MULTIPROCESSORS : profile->multiprocessors;
}

static void advise_on_grid(const Subject *subject) {
    uint64_t blocks = subject->kernel->blocks;
    int multiprocessors = multiprocessors_of(subject->profile);
    double used = (double)blocks / multiprocessors;
    if (used < SPARSE_SHARE && subject->totals.cost >= LONG_BLOCK_COST * subject->blocks)
        add(subject, "grid", NULL, subject->totals.cost * (1 - used),
            "a grid of %" PRIu64 " block%s is too small for %s %d%s multiprocessors; launch more "
            "blocks, with less work in each.",
            blocks, text_plural(blocks), subject->profile->on_cpu ? "a GPU's" : "this device's",
            multiprocessors, subject->profile->on_cpu ? " or more" : "");
}

// A kernel that mostly computes does well with few warps, and is given its registers on purpose.
static void advise_on_occupancy(const Subject *subject) {
    const KernelProfile *kernel = subject->kernel;
    const Architecture *architecture = architecture_find(subject->profile->arch);
    if (!architecture)
        return;
    Occupancy occupancy = architecture_occupancy(architecture, (int)subject->totals.block_threads,
                                                 kernel->registers, kernel->shared_bytes);
    double share = (double)occupancy.warps / architecture->warps, flops = 0;
    for (int kind = 0; kind < MATH_KINDS; kind++)
        flops += kernel->flops[kind];
    bool is_few_blocks = occupancy.allowed[LIMIT_BLOCKS] == occupancy.blocks;
    if (share > (is_few_blocks ? 2 * LOW_OCCUPANCY : LOW_OCCUPANCY) ||
        flops >= subject->totals.instructions * REQUEST_LANES ||
        kernel->blocks <= (uint64_t)occupancy.blocks * multiprocessors_of(subject->profile))
        return;
    g_autofree char *shared = text_bytes((uint64_t)kernel->shared_bytes);
    g_autofree char *cause =
        is_few_blocks ? g_strdup("its blocks are small; give each 128 threads or more")
        : occupancy.allowed[LIMIT_SHARED] == occupancy.blocks
            ? g_strdup_printf("a block has %s of shared memory; use less, or more threads with it",
                              shared)
            : g_strdup_printf("a thread has %d registers; keep fewer values at once, or set "
                              "__launch_bounds__",
                              kernel->registers);
    add(subject, "occupancy", NULL, subject->totals.cost * (1 - share) / 2,
        "occupancy is %.0f%%, too few warps to hide the wait for memory, as %s.", 100 * share,
        cause);
}

// The profile runs PTX, in which nothing has spilled yet, so it takes each for stored and read
// once.
static void advise_on_spills(const Subject *subject) {
    const KernelProfile *kernel = subject->kernel;
    if (kernel->spill_bytes > 0)
        add(subject, "spills", NULL,
            2.0 * kernel->spill_bytes * subject->blocks * subject->block_warps,
            "%d bytes of each thread's values spill from its %d registers to local memory; keep "
            "fewer at once, or allow more with a looser __launch_bounds__.",
            kernel->spill_bytes, kernel->registers);
}

// A double that is declared is taken to be meant.
static void advise_on_doubles(const Subject *subject, const json_t *sources) {
    g_autoptr(GRegex) cause =
        g_regex_new("(?<![\\w.])((\\d+\\.\\d*|\\.\\d+)(e[-+]?\\d+)?|\\d+e[-+]?\\d+)(?![\\w.])"
                    "|\\bM_[A-Z0-9_]+|\\b(pow|fmax|fmin|fmod|atan2)(?=\\()",
                    G_REGEX_RAW, 0, NULL);
    LIST_EACH (ProfileLine, line, subject->kernel->lines) {
        g_autofree char *text = line->widens ? places_source_line(sources, line->place) : NULL;
        g_autoptr(GMatchInfo) match = NULL;
        if (!text || strstr(text, "double") || line->doubles < subject->totals.instructions / 200 ||
            !g_regex_match(cause, text, 0, &match))
            continue;
        g_autofree char *found = g_match_info_fetch(match, 0);
        add(subject, "doubles", line->place, line->doubles * MEASURES_DOUBLE_COST,
            "%s makes this arithmetic double, which is slower, though the data are floats; write "
            "%s%s%s.",
            found, *found == 'M' ? "(float)" : "", found, *found == 'M' ? "" : "f");
    }
}

void advice_on_execution(const Profile *profile, const KernelProfile *kernel, const json_t *sources,
                         GArray *all) {
    KernelTotals totals = measures_totals(kernel);
    Subject subject = {profile,
                       kernel,
                       totals,
                       ceil(totals.block_threads / REQUEST_LANES),
                       (double)kernel->blocks * (double)kernel->launches,
                       all};
    advise_on_lanes(&subject);
    advise_on_grid(&subject);
    advise_on_occupancy(&subject);
    advise_on_spills(&subject);
    if (!kernel->has_double_data)
        advise_on_doubles(&subject, sources);
}
