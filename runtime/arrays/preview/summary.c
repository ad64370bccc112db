#include "runtime/arrays/preview/summary.h"

#include <math.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/own_kernel.h"
#include "runtime/base/running.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"

// On the device. The work of summary.h for an array that stays on its device. It runs the kernels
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
    return run_pass(&pass, err);
}

// On the host

typedef struct {
    IcudaScale scale;
    uint64_t *bins;
    IcudaPixel pixel;
} Scaling;

static void count_more(uint64_t *total, uint64_t *first, uint64_t more, uint64_t position) {
    if (more && (!*total || position < *first))
        *first = position;
    *total += more;
}

static void widen(Summary *summary, long double least, long double most) {
    if (!summary->finite || least < summary->min)
        summary->min = least;
    if (!summary->finite || most > summary->max)
        summary->max = most;
}

void summary_merge(Summary *into, const Summary *part) {
    if (part->finite)
        widen(into, part->min, part->max);
    into->sum += part->sum;
    into->finite += part->finite;
    count_more(&into->nans, &into->first_nan, part->nans, part->first_nan);
    count_more(&into->infinities, &into->first_infinity, part->infinities, part->first_infinity);
    into->minus_infinities += part->minus_infinities;
}

static void add_to_summary(void *context, long double number, uint64_t position) {
    Summary *summary = context;
    if (isfinite(number)) {
        widen(summary, number, number);
        summary->sum += number;
        summary->finite++;
    } else if (isnan(number)) {
        count_more(&summary->nans, &summary->first_nan, 1, position);
    } else {
        count_more(&summary->infinities, &summary->first_infinity, 1, position);
        summary->minus_infinities += number < 0;
    }
}

static void add_to_bin(void *context, long double number, uint64_t position) {
    (void)position;
    Scaling *scaling = context;
    if (isfinite(number))
        scaling->bins[(int)icuda_scaled(&scaling->scale, (double)number)]++;
}

static void add_to_pixel(void *context, long double number, uint64_t position) {
    (void)position;
    Scaling *scaling = context;
    icuda_pixel_add(&scaling->pixel, icuda_scaled(&scaling->scale, (double)number));
}

// The host takes all the tiles of an array that lies there. Of one on a device, it takes those
// with numbers that are left out, which the kernels cannot tell.
static bool is_for_host(const Tiling *tiling, unsigned tile, bool is_on_device) {
    return !is_on_device || tiling_count_left_out(tiling, tile) > 0;
}

// A copy of part of an array on a device.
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

// `window` is NULL for an array on the host.
static bool walk(const Tiling *tiling, unsigned tile, Window *window, TileVisitor *visit,
                 void *context, Error *err) {
    if (!running_may_continue(err))
        return false;
    uint64_t left_out = tiling_count_left_out(tiling, tile);
    if (left_out && left_out == tiling_count(tiling, tile))
        return true;
    Tiling own = *tiling;
    own.left_out = left_out ? tiling->left_out : NULL;
    if (window && !window_move(window, tiling_span(tiling, tile), err))
        return false;
    if (window)
        own.shift = (uintptr_t)window->bytes - window->held.begin;
    tiling_walk(&own, tile, visit, context);
    return true;
}

Summary *summary_of_tiles(const Tiling *tiling, Error *err) {
    g_autofree Summary *tiles = g_new0(Summary, tiling->plan.tiles);
    g_auto(Window) copy = {0};
    Window *window = access_is_on_device(tiling->plan.base) ? &copy : NULL;
    if (window && !reduction_summarise(tiling, tiles, err))
        return NULL;
    for (unsigned tile = 0; tile < tiling->plan.tiles; tile++) {
        if (!is_for_host(tiling, tile, window))
            continue;
        tiles[tile] = (Summary){0};
        if (!walk(tiling, tile, window, add_to_summary, &tiles[tile], err))
            return NULL;
    }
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

bool summary_count_bins(const View *numbers, IcudaScale scale, uint64_t *bins, Error *err) {
    Tiling tiling = tiling_for_blocks(numbers, CELLS_ONE);
    g_auto(Window) copy = {0};
    Window *window = access_is_on_device(numbers->base) ? &copy : NULL;
    if (window && !reduction_count_bins(&tiling, scale, bins, err))
        return false;
    Scaling scaling = {.scale = scale, .bins = bins};
    for (unsigned tile = 0; tile < tiling.plan.tiles; tile++)
        if (is_for_host(&tiling, tile, window) &&
            !walk(&tiling, tile, window, add_to_bin, &scaling, err))
            return false;
    return true;
}

uint8_t *summary_shrink(const Tiling *tiling, IcudaScale scale, Error *err) {
    g_autofree uint8_t *levels = g_malloc(tiling->plan.tiles);
    g_auto(Window) copy = {0};
    Window *window = access_is_on_device(tiling->plan.base) ? &copy : NULL;
    if (window && !reduction_shrink(tiling, scale, levels, err))
        return NULL;
    for (unsigned tile = 0; tile < tiling->plan.tiles; tile++) {
        if (!is_for_host(tiling, tile, window))
            continue;
        Scaling scaling = {.scale = scale};
        if (!walk(tiling, tile, window, add_to_pixel, &scaling, err))
            return NULL;
        levels[tile] = scaling.pixel.count > 0 ? icuda_pixel_level(&scaling.pixel) : 0;
    }
    return g_steal_pointer(&levels);
}
