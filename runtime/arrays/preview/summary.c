#include "runtime/arrays/preview/summary.h"

#include <math.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/cores.h"
#include "runtime/arrays/own_kernel.h"
#include "runtime/base/running.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"

// On a GPU. The work of summary.h for an array that stays there. It runs the kernels
// of runtime/include/device/icuda/summary.h, each compiled when it is first needed.

typedef struct {
    const char *kernel;
    const Tiling *tiling;
    IcudaScale scale; // For the kernels that take one.
    unsigned blocks, threads;
    void *results;
    size_t result_bytes;
} Pass;

static const char *const type_names[] = {
    [ICUDA_BOOL] = "icuda::summary::Bool",
    [ICUDA_I8] = "signed char",
    [ICUDA_U8] = "unsigned char",
    [ICUDA_I16] = "short",
    [ICUDA_U16] = "unsigned short",
    [ICUDA_I32] = "int",
    [ICUDA_U32] = "unsigned",
    [ICUDA_I64] = "long long",
    [ICUDA_U64] = "unsigned long long",
    [ICUDA_F16] = "icuda::Half",
    [ICUDA_BF16] = "icuda::Bfloat",
    [ICUDA_F32] = "float",
    [ICUDA_F64] = "double",
    [ICUDA_E4M3] = "icuda::E4m3",
    [ICUDA_E5M2] = "icuda::E5m2",
    [ICUDA_E8M0] = "icuda::E8m0",
};

static bool launch_pass(const Device *device, const Pass *pass, Error *err) {
    g_autofree char *name =
        g_strdup_printf("%s<%s>", pass->kernel, type_names[pass->tiling->scalar]);
    OwnKernelSource source = {"icuda/summary.h", name, {"icuda_results"}};
    const OwnKernel *reducer = own_kernel_find(device, &source, err);
    if (!reducer)
        return false;
    DeviceLaunch launch = {
        .kernel = reducer->kernel,
        .grid = {pass->blocks, 1, 1},
        .block = {pass->threads, 1, 1},
        .arguments = (void *[]){(void *)&pass->tiling->plan, (void *)&pass->scale},
    };
    cudaError_t status = device->launch(&launch);
    if (status == cudaSuccess)
        status = access_copy_to_host(pass->results, reducer->variables[0], pass->result_bytes);
    return access_check(status, "summarising an array", err);
}

static bool run_pass(const Pass *pass, Error *err) {
    const Device *device = device_get(err);
    if (!device)
        return false;
    g_auto(DeviceVisit) visit = device_visit(memory_find(pass->tiling->plan.base)->device);
    return access_check(visit.status, "choosing a device", err) && launch_pass(device, pass, err);
}

static Summary summary_of_partial(IcudaScalar scalar, const IcudaPartial *partial, uint64_t count) {
    return (Summary){
        .min = scalar_read(scalar, &partial->min),
        .max = scalar_read(scalar, &partial->max),
        .sum = scalar_is_whole(scalar)
                   ? partial->low.whole + ldexpl(partial->high.whole, 32)
                   : partial->low.real + ldexpl(partial->high.real, ICUDA_SUMMARY_SCALE),
        .finite = count - partial->nans - partial->infinities,
        .nans = partial->nans,
        .infinities = partial->infinities,
        .minus_infinities = partial->minus_infinities,
        .first_nan = partial->first_nan,
        .first_infinity = partial->first_infinity,
    };
}

static bool reduction_summarise(const Tiling *tiling, Summary *tiles, Error *err) {
    unsigned count = tiling->plan.tiles;
    g_autofree IcudaPartial *partials = g_new(IcudaPartial, count);
    Pass pass = {"icuda_summarise",       tiling, {0, 0, 0}, count, tiling->plan.threads, partials,
                 count * sizeof *partials};
    if (!run_pass(&pass, err))
        return false;
    for (unsigned tile = 0; tile < count; tile++)
        if (!tiling_count_left_out(tiling, tile))
            tiles[tile] =
                summary_of_partial(tiling->scalar, &partials[tile], tiling_count(tiling, tile));
    return true;
}

static bool reduction_count_bins(const Tiling *tiling, IcudaScale scale, uint64_t *bins,
                                 Error *err) {
    size_t count = (size_t)tiling->plan.tiles * ICUDA_SUMMARY_BINS;
    g_autofree unsigned *parts = g_new(unsigned, count);
    Pass pass = {
        "icuda_count_bins",   tiling, scale, tiling->plan.tiles, tiling->plan.threads, parts,
        count * sizeof *parts};
    if (!run_pass(&pass, err))
        return false;
    for (unsigned tile = 0; tile < tiling->plan.tiles; tile++) {
        if (tiling_count_left_out(tiling, tile))
            continue;
        for (unsigned bin = 0; bin < ICUDA_SUMMARY_BINS; bin++)
            bins[bin] += parts[tile * ICUDA_SUMMARY_BINS + bin];
    }
    return true;
}

static bool reduction_shrink(const Tiling *tiling, IcudaScale scale, uint8_t *levels, Error *err) {
    unsigned blocks = divide_up(tiling->plan.tiles, ICUDA_SUMMARY_THREADS);
    Pass pass = {"icuda_shrink",    tiling, scale, blocks, ICUDA_SUMMARY_THREADS, levels,
                 tiling->plan.tiles};
    if (!run_pass(&pass, err))
        return false;
    for (unsigned tile = 0; tile < tiling->plan.tiles; tile++)
        levels[tile] = tiling_count_left_out(tiling, tile) ? 0 : levels[tile];
    return true;
}

// On the host

// The host takes all the tiles of an array that it can read. Of one on a GPU, it takes those with
// numbers that are left out, which the kernels cannot tell.
static bool is_on_gpu(const Tiling *tiling) {
    return access_is_on_device(tiling->plan.base) && !access_reach(tiling->plan.base, 1);
}

// A copy of part of an array on a GPU.
typedef struct {
    Stretch held;
    char *bytes;
} Window;

static void window_clear(Window *window) {
    g_clear_pointer(&window->bytes, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Window, window_clear)

// It takes as much again, where the tiles beside this one lie.
static bool window_move(Window *window, Stretch wanted, Error *err) {
    if (window->bytes && window->held.begin <= wanted.begin && wanted.end <= window->held.end)
        return true;
    const Allocation *array = memory_find(wanted.begin);
    uint64_t bytes =
        MIN(2 * (wanted.end - wanted.begin), array->address + array->size - wanted.begin);
    window_clear(window);
    *window = (Window){{wanted.begin, wanted.begin + bytes}, g_try_malloc(bytes)};
    if (!window->bytes)
        return error_set(err, ERROR_OUT_OF_MEMORY, "the host has no room for this preview");
    return access_read(window->bytes, wanted.begin, bytes, err);
}

// Reduces one tile, which the host can read.
typedef void TileTask(const Tiling *tiling, unsigned tile, void *context);

typedef struct {
    const Tiling *tiling;
    TileTask *task;
    void *context;
} Tasks;

// False if all of the tile's numbers are left out.
static bool narrow_to_tile(Tiling *tiling, unsigned tile) {
    uint64_t left_out = tiling_count_left_out(tiling, tile);
    if (!left_out)
        tiling->left_out = NULL;
    return !left_out || left_out < tiling_count(tiling, tile);
}

static bool run_through_window(const Tasks *tasks, Error *err) {
    g_auto(Window) window = {0};
    for (unsigned tile = 0; tile < tasks->tiling->plan.tiles; tile++) {
        Tiling own = *tasks->tiling;
        if (!narrow_to_tile(&own, tile) || !own.left_out)
            continue;
        if (!running_may_continue(err) || !window_move(&window, tiling_span(&own, tile), err))
            return false;
        own.shift = (uintptr_t)window.bytes - window.held.begin;
        tasks->task(&own, tile, tasks->context);
    }
    return true;
}

// Neighbouring tiles share lines of the cache, so they go to one core.
enum { MOST_SHARES = 64 };

static void run_share(void *context, size_t share) {
    const Tasks *tasks = context;
    size_t count = tasks->tiling->plan.tiles;
    bool is_on_device = access_is_on_device(tasks->tiling->plan.base);
    for (unsigned tile = (unsigned)(count * share / MOST_SHARES);
         tile < count * (share + 1) / MOST_SHARES && !running_interrupted(); tile++) {
        Tiling own = *tasks->tiling;
        if (!narrow_to_tile(&own, tile))
            continue;
        if (is_on_device) {
            Stretch span = tiling_span(&own, tile);
            const char *bytes = access_reach(span.begin, span.end - span.begin);
            g_assert(bytes);
            own.shift = (uintptr_t)bytes - span.begin;
        }
        tasks->task(&own, tile, tasks->context);
    }
}

// A pointer to the host's memory may be wild, and only the cell's thread can report that.
static bool run_on_host(const Tiling *tiling, TileTask *task, void *context, Error *err) {
    Tasks tasks = {tiling, task, context};
    if (is_on_gpu(tiling))
        return run_through_window(&tasks, err);
    cores_run(run_share, &tasks, MOST_SHARES,
              access_is_on_device(tiling->plan.base) ? SIZE_MAX : 1);
    return running_may_continue(err);
}

// Both

static void summarise_tile(const Tiling *tiling, unsigned tile, void *tiles) {
    ((Summary *)tiles)[tile] = tile_summarise(tiling, tile);
}

Summary *summary_of_tiles(const Tiling *tiling, Error *err) {
    g_autofree Summary *tiles = g_new0(Summary, tiling->plan.tiles);
    if ((is_on_gpu(tiling) && !reduction_summarise(tiling, tiles, err)) ||
        !run_on_host(tiling, summarise_tile, tiles, err))
        return NULL;
    return g_steal_pointer(&tiles);
}

bool summary_of_all(const View *numbers, Summary *all, Error *err) {
    Tiling tiling = tiling_for_blocks(numbers, CELLS_ONE);
    g_autofree Summary *tiles = summary_of_tiles(&tiling, err);
    *all = (Summary){0};
    for (unsigned tile = 0; tiles && tile < tiling.plan.tiles; tile++)
        summary_merge(all, &tiles[tile]);
    return tiles != NULL;
}

typedef struct {
    IcudaScale scale;
    uint64_t *bins;
    uint8_t *levels;
} Scaling;

static void count_tile(const Tiling *tiling, unsigned tile, void *context) {
    const Scaling *scaling = context;
    uint64_t bins[ICUDA_SUMMARY_BINS] = {0};
    tile_count_bins(tiling, tile, scaling->scale, bins);
    for (int bin = 0; bin < ICUDA_SUMMARY_BINS; bin++)
        __atomic_fetch_add(&scaling->bins[bin], bins[bin], __ATOMIC_RELAXED);
}

bool summary_count_bins(const View *numbers, IcudaScale scale, uint64_t *bins, Error *err) {
    Tiling tiling = tiling_for_blocks(numbers, CELLS_ONE);
    return (!is_on_gpu(&tiling) || reduction_count_bins(&tiling, scale, bins, err)) &&
           run_on_host(&tiling, count_tile, &(Scaling){scale, .bins = bins}, err);
}

static void shrink_tile(const Tiling *tiling, unsigned tile, void *context) {
    const Scaling *scaling = context;
    scaling->levels[tile] = tile_level(tiling, tile, scaling->scale);
}

uint8_t *summary_shrink(const Tiling *tiling, IcudaScale scale, Error *err) {
    g_autofree uint8_t *levels = g_malloc0(tiling->plan.tiles);
    if ((is_on_gpu(tiling) && !reduction_shrink(tiling, scale, levels, err)) ||
        !run_on_host(tiling, shrink_tile, &(Scaling){scale, .levels = levels}, err))
        return NULL;
    return g_steal_pointer(&levels);
}
