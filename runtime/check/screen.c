#include "runtime/check/screen.h"

#include "runtime/check/written.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"
#include "runtime/shared/twin/screen_code.h"

enum { SPARE_BYTES = 64 }; // For the last claims of a wide access.

static uint64_t volume(dim3 size) {
    return (uint64_t)size.x * size.y * size.z;
}

// The sources that are used by anything but atomics of the device's scope; and by matrix loads,
// which claim too little.
static void survey_sources(const KernelFacts *facts, SourceSet *plain, SourceSet *irregular) {
    *plain = *irregular = 0;
    for (size_t i = 0; i < facts->program.entry->instruction_count; i++) {
        const Step *step = &facts->functions->steps[i];
        for (int j = 0; j < step->count; j++) {
            const CheckSite *site = &step->sites[j];
            if (site->access.kind != CHECK_ATOMIC || ptx_has(site->access.instruction, "cta"))
                *plain |= site->sources;
            *irregular |= site->access.rows ? site->sources : 0;
        }
    }
}

bool screen_suits(const KernelFacts *facts, const DeviceLaunch *launch, const Targets *targets) {
    if (!screen_code_suits(facts) || targets->unlisted ||
        (double)volume(launch->grid) * (double)volume(launch->block) >= UINT32_MAX)
        return false;
    SourceSet plain, irregular;
    survey_sources(facts, &plain, &irregular);
    for (unsigned i = 0; i < targets->count; i++) {
        SourceSet sharing = targets_sharing(targets, i);
        if ((facts->read >> i & 1 && written_has_gaps(targets->arrays[i])) ||
            (sharing & irregular && sharing & facts->written))
            return false;
    }
    return true;
}

// Gives the owners as offsets from the signatures, and returns the bytes of them all.
static uint64_t lay_out(const TwinRun *run, Screen *screen) {
    const KernelFacts *facts = run->twin->slice->facts;
    uint64_t end = volume(run->launch->grid) * sizeof(uint64_t);
    SourceSet plain, irregular;
    survey_sources(facts, &plain, &irregular);
    for (unsigned i = 0; i < run->targets->count; i++) {
        SourceSet sharing = targets_sharing(run->targets, i);
        if (!(sharing & plain && sharing & facts->written))
            continue;
        unsigned first = (unsigned)__builtin_ctzll(sharing);
        Bounds bounds = run->targets->bounds[i];
        screen->arrays[i].begin = bounds.begin;
        screen->arrays[i].bytes = bounds.end - bounds.begin;
        screen->arrays[i].owners = first < i ? screen->arrays[first].owners : end;
        if (first == i)
            end += divide_up(bounds.end - bounds.begin, screen_code_granule_bytes(facts)) *
                       sizeof(uint32_t) +
                   SPARE_BYTES;
    }
    return end;
}

static bool fill_in(const TwinRun *run, Screen *screen, uint64_t bytes, Error *err) {
    const Device *device = device_if_open();
    cudaStream_t stream = run->launch->stream;
    uint64_t address;
    size_t symbol_bytes;
    for (unsigned i = 0; i < run->targets->count; i++)
        screen->arrays[i].owners += screen->signatures;
    return !device->module_global(run->twin->module, SCREEN_SYMBOL, &address, &symbol_bytes) &&
           !device->fill((void *)screen->signatures, 0, bytes, stream) &&
           !device_copy_now((void *)address, screen, sizeof *screen, stream) &&
           !twin_run(run, err) && !err->kind &&
           !device_copy_now(screen, (void *)address, sizeof *screen, stream);
}

static GArray *list_clashing(uint64_t clash, uint64_t block_threads) {
    uint64_t low = ((uint32_t)~clash - 1) / block_threads,
             high = ((~clash >> 32) - 1) / block_threads;
    return g_array_append_vals(g_array_new(false, false, sizeof(uint64_t)), (uint64_t[]){low, high},
                               low == high ? 1 : 2);
}

// The first block with each signature.
static GArray *list_distinct(const Screen *screen, const DeviceLaunch *launch) {
    uint64_t count = volume(launch->grid);
    g_autofree uint64_t *signatures = g_try_new(uint64_t, count);
    if (!signatures || device_copy_now(signatures, (void *)screen->signatures,
                                       count * sizeof *signatures, launch->stream))
        return NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    GArray *blocks = g_array_new(false, false, sizeof(uint64_t));
    for (uint64_t block = 0; block < count; block++)
        if ((!block || signatures[block] != signatures[block - 1]) &&
            g_hash_table_add(seen, &signatures[block]))
            g_array_append_val(blocks, block);
    return blocks;
}

GArray *screen_run(const TwinRun *run, bool *stand_for_all, Error *err) {
    g_autofree Screen *screen = g_new0(Screen, 1);
    uint64_t bytes = lay_out(run, screen),
             scratch = screen->signatures = memory_allocate_own(bytes);
    GArray *blocks = NULL;
    if (scratch && fill_in(run, screen, bytes, err))
        blocks = screen->clash ? list_clashing(screen->clash, volume(run->launch->block))
                               : list_distinct(screen, run->launch);
    *stand_for_all = blocks && !screen->clash && !run->twin->source->has_strayed;
    memory_free_quietly(scratch);
    return blocks;
}
