#include "runtime/arrays/compare/comparison.h"

#include <math.h>
#include <string.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/compare/host_walk.h"
#include "runtime/arrays/lanes.h"
#include "runtime/arrays/own_kernel.h"
#include "runtime/arrays/scalars.h"
#include "runtime/device/device.h"
#include "runtime/include/device/icuda/compare_abi.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/text.h"

// Walking. One pass over two arrays, on a GPU if one of them is large and lies there.

typedef struct {
    const View *views[2]; // Not empty.
    IcudaCompareJob job;
    IcudaRun runs[ICUDA_COMPARE_RUNS];
    uint64_t *map; // Of `map_cells` counts, or NULL.
    size_t map_cells;
    IcudaTally tally;
} Walk;

enum {
    COPY_LIMIT_BYTES = 256 << 10, // Up to here a copy is quicker than a launch.
    BOUNCE_BYTES = 8 << 20,
    ELEMENTS_FOR_A_THREAD = 32,
    NO_DEVICE = -1,
};

typedef struct {
    uint64_t low, bytes;
    int ordinal;
} Extent;

static Extent extent_of(const View *view) {
    Extent extent;
    view_span(view, &extent.low, &extent.bytes);
    const Allocation *allocation = access_is_on_device(extent.low) ? memory_find(extent.low) : NULL;
    extent.ordinal = allocation ? allocation->device : NO_DEVICE;
    return extent;
}

static bool fetch_operand(IcudaCompareJob *job, int side, Extent extent, char **copy, Error *err) {
    if (!access_is_on_device(extent.low))
        return true;
    const char *in_place = access_reach(extent.low, extent.bytes);
    if (in_place) {
        job->bases[side] += (uintptr_t)in_place - extent.low;
        return true;
    }
    if (!(*copy = g_try_malloc(extent.bytes))) {
        g_autofree char *size = text_bytes(extent.bytes);
        return error_set(err, ERROR_OUT_OF_MEMORY, "this comparison needs %s for a copy", size);
    }
    job->bases[side] += (uintptr_t)*copy - extent.low;
    return access_read(*copy, extent.low, extent.bytes, err);
}

// Nobody has tested a pointer to an array on the host.
static bool may_be_wild(const Walk *walk, const Extent *extents, int side) {
    return extents[side].ordinal == NO_DEVICE &&
           extents[side].bytes > walk->views[side]->element.size;
}

static bool walk_on_host(Walk *walk, const Extent *extents, Error *err) {
    IcudaCompareJob job = walk->job;
    g_autofree char *left = NULL, *right = NULL;
    if (!fetch_operand(&job, 0, extents[0], &left, err) ||
        !fetch_operand(&job, 1, extents[1], &right, err))
        return false;
    bool may_fault = may_be_wild(walk, extents, 0) || may_be_wild(walk, extents, 1);
    return host_walk(&job, walk->runs, may_fault, &walk->tally, walk->map, err);
}

// Through the host, since two devices need not reach each other.
static bool upload(uint64_t to, Extent from, Error *err) {
    g_autofree char *bounce = g_malloc(MIN(from.bytes, BOUNCE_BYTES));
    for (uint64_t done = 0; done < from.bytes; done += BOUNCE_BYTES) {
        size_t bytes = MIN(from.bytes - done, BOUNCE_BYTES);
        if (!access_read(bounce, from.low + done, bytes, err) ||
            !access_check(device_copy_now((void *)(to + done), bounce, bytes, NULL),
                          "copying an array to compare it", err))
            return false;
    }
    return true;
}

enum { RUNS, TALLIES, MAP };
static const OwnKernelSource source = {
    "icuda/compare.h",
    "icuda_compare_arrays",
    {[RUNS] = "icuda_runs", [TALLIES] = "icuda_tallies", [MAP] = "icuda_map"},
};

static bool launch(const Device *device, Walk *walk, IcudaCompareJob job, Error *err) {
    const OwnKernel *comparer = own_kernel_find(device, &source, err);
    if (!comparer)
        return false;
    unsigned blocks = (unsigned)MIN(job.count / ICUDA_COMPARE_THREADS / ELEMENTS_FOR_A_THREAD + 1,
                                    ICUDA_COMPARE_BLOCKS);
    int has_map = walk->map != NULL;
    size_t map_bytes = walk->map_cells * sizeof *walk->map;
    DeviceLaunch launch = {
        .kernel = comparer->kernel,
        .grid = {blocks, 1, 1},
        .block = {ICUDA_COMPARE_THREADS, 1, 1},
        .arguments = (void *[]){&job, &has_map},
    };
    g_autofree IcudaTally *tallies = g_new0(IcudaTally, blocks);

    cudaError_t status =
        device_copy_now((void *)comparer->variables[RUNS], walk->runs, sizeof walk->runs, NULL);
    if (status == cudaSuccess && has_map)
        status = device->fill((void *)comparer->variables[MAP], 0, map_bytes, NULL);
    if (status == cudaSuccess)
        status = device->launch(&launch);
    if (status == cudaSuccess)
        status = device_copy_now(tallies, (void *)comparer->variables[TALLIES],
                                 blocks * sizeof *tallies, NULL);
    if (status == cudaSuccess && has_map)
        status = device_copy_now(walk->map, (void *)comparer->variables[MAP], map_bytes, NULL);
    for (unsigned block = 0; block < blocks; block++)
        host_walk_merge(&walk->tally, &tallies[block]);
    return access_check(status, "comparing arrays", err);
}

// Brings the `guest` operand to the current device, if it is not there and there is room.
static bool walk_on_device(const Device *device, Walk *walk, const Extent *extents, int guest,
                           Error *err) {
    IcudaCompareJob job = walk->job;
    if (extents[0].ordinal == extents[1].ordinal)
        return launch(device, walk, job, err);
    MemoryRequest request = {.kind = ALLOCATION_INTERNAL, .size = extents[guest].bytes};
    uint64_t copy = 0;
    Error ignored = {0};
    if (memory_allocate(&request, &copy, &ignored) != cudaSuccess) {
        error_clear(&ignored);
        return walk_on_host(walk, extents, err);
    }
    job.bases[guest] += copy - extents[guest].low;
    bool ok = upload(copy, extents[guest], err) && launch(device, walk, job, err);
    memory_free(copy, 0, &ignored); // A device that cannot free has failed the launch too.
    error_clear(&ignored);
    return ok;
}

// A device cannot load the members of a packed struct, nor through a misaligned pointer.
static bool is_aligned(const Walk *walk, int side) {
    uint64_t bits = walk->job.bases[side];
    for (int axis = 0; axis < walk->job.rank; axis++)
        bits |= (uint64_t)walk->job.axes[axis].stride_bytes[side];
    for (const IcudaRun *run = walk->runs; run < walk->runs + walk->job.run_count; run++)
        if ((bits | run->sides[side].offset) % run->sides[side].size)
            return false;
    return true;
}

static uint64_t device_bytes(Extent extent) {
    return extent.ordinal == NO_DEVICE ? 0 : extent.bytes;
}

// Fills in the map and the tally afresh.
static bool comparison_walk(Walk *walk, Error *err) {
    walk->tally = (IcudaTally){0};
    if (walk->map)
        memset(walk->map, 0, walk->map_cells * sizeof *walk->map);
    Extent extents[] = {extent_of(walk->views[0]), extent_of(walk->views[1])};
    int larger = device_bytes(extents[1]) > device_bytes(extents[0]);
    if (device_bytes(extents[larger]) <= COPY_LIMIT_BYTES || !is_aligned(walk, 0) ||
        !is_aligned(walk, 1) || access_reach(extents[larger].low, 1))
        return walk_on_host(walk, extents, err);

    const Device *device = device_get(err);
    if (!device)
        return false;
    g_auto(DeviceVisit) visit = device_visit(extents[larger].ordinal);
    return access_check(visit.status, "choosing a device", err) &&
           walk_on_device(device, walk, extents, !larger, err);
}

// Comparing

// `least` is the smallest number that the type has, and so the step between its small ones.
static const struct {
    IcudaReading reading;
    double rtol, least;
} kinds[] = {
    [ICUDA_BOOL] = {ICUDA_READ_BOOL, 0, 0},
    [ICUDA_I8] = {ICUDA_READ_SIGNED, 0, 0},
    [ICUDA_U8] = {ICUDA_READ_UNSIGNED, 0, 0},
    [ICUDA_I16] = {ICUDA_READ_SIGNED, 0, 0},
    [ICUDA_U16] = {ICUDA_READ_UNSIGNED, 0, 0},
    [ICUDA_I32] = {ICUDA_READ_SIGNED, 0, 0},
    [ICUDA_U32] = {ICUDA_READ_UNSIGNED, 0, 0},
    [ICUDA_I64] = {ICUDA_READ_SIGNED, 0, 0},
    [ICUDA_U64] = {ICUDA_READ_UNSIGNED, 0, 0},
    [ICUDA_F16] = {ICUDA_READ_F16, 2e-3, 0x1p-24},
    [ICUDA_BF16] = {ICUDA_READ_BF16, 1.6e-2, 0x1p-133},
    [ICUDA_F32] = {ICUDA_READ_F32, 1e-5, 0x1p-149},
    [ICUDA_F64] = {ICUDA_READ_F64, 1e-11, 0x1p-1074},
    [ICUDA_E4M3] = {ICUDA_READ_E4M3, 0.125, 0x1p-9},
    [ICUDA_E5M2] = {ICUDA_READ_E5M2, 0.25, 0x1p-16},
    [ICUDA_E8M0] = {ICUDA_READ_E8M0, 0, 0},
};

// Of the data's total size, the share that the default atol may hide.
static const double hidden_share = 0.02;

// What the default atol goes by.
typedef struct {
    double largest, mean;
    double cancelling; // How large the sums that end near zero may have been on the way.
} Scale;

static bool continues(const IcudaRunSide *side, uint64_t count, const IcudaRunSide *next) {
    return side->reading == next->reading && side->size == next->size &&
           side->offset + count * side->step_bytes == next->offset;
}

// Adds one pair of numbers, to the last run if they follow on from it.
static bool add_pair(Walk *walk, IcudaRun pair, Error *err) {
    IcudaRun *next = walk->runs + walk->job.run_count;
    if (next > walk->runs && continues(&next[-1].sides[0], next[-1].count, &pair.sides[0]) &&
        continues(&next[-1].sides[1], next[-1].count, &pair.sides[1])) {
        next[-1].count++;
        return true;
    }
    if (walk->job.run_count == ICUDA_COMPARE_RUNS)
        return error_set(err, ERROR_UNSUPPORTED, "%s has over %d members, too many to compare",
                         walk->views[0]->element.type, ICUDA_COMPARE_RUNS);
    walk->runs[walk->job.run_count++] = pair;
    return true;
}

// What no lane covers, such as a pointer or a bit-field, is compared as bytes.
static void add_other_bytes(GArray *lanes, uint64_t size) {
    g_autofree bool *is_covered = g_new0(bool, size);
    for (guint i = 0; i < lanes->len; i++) {
        const Lane *lane = &g_array_index(lanes, Lane, i);
        memset(is_covered + lane->offset, true, scalar_size(lane->scalar));
    }
    for (uint64_t offset = 0; offset < size; offset++)
        if (!is_covered[offset])
            g_array_append_vals(lanes, &(Lane){.offset = offset, .scalar = ICUDA_U8}, 1);
}

static bool list_numbers(const Element *element, GArray *all, bool *has_bytes, Error *err) {
    Lanes lanes;
    if (!lanes_find_all(element, &lanes, all, err))
        return false;
    // A sweep has no other way to compare such arrays, and bytes are the stricter test of two runs.
    if (element->type_name && !lanes.is_known)
        return error_set(err, ERROR_UNSUPPORTED,
                         "the members of %s cannot be found; define it at the top level",
                         element->type);
    if (element->type_name && lanes.has_odd_real)
        return error_set(err, ERROR_UNSUPPORTED,
                         "%s cannot be compared: it holds a floating-point type that is wider "
                         "than double",
                         element->type);
    if (lanes.left_out || all->len == 0) {
        add_other_bytes(all, element->size);
        *has_bytes = true;
    }
    return true;
}

static IcudaRunSide nth_number(const GArray *lanes, guint nth, IcudaRun *pair) {
    const Lane *lane = &g_array_index(lanes, Lane, lanes->len > 1 ? nth : 0);
    unsigned size = (unsigned)scalar_size(lane->scalar);
    pair->rtol = fmax(pair->rtol, kinds[lane->scalar].rtol);
    pair->atol = fmax(pair->atol, kinds[lane->scalar].least);
    return (IcudaRunSide){lane->offset, kinds[lane->scalar].reading, size,
                          lanes->len > 1 ? size : 0};
}

// Each run gets its default rtol, and its types' least step as atol.
static bool pair_numbers(Walk *walk, Error *err) {
    const Element *a = &walk->views[0]->element, *b = &walk->views[1]->element;
    g_autoptr(GArray) left = g_array_new(false, false, sizeof(Lane));
    g_autoptr(GArray) right = g_array_new(false, false, sizeof(Lane));
    bool has_bytes = false;
    if (!list_numbers(a, left, &has_bytes, err) || !list_numbers(b, right, &has_bytes, err))
        return false;
    if (has_bytes ? !g_str_equal(a->type, b->type) || left->len != right->len
                  : left->len != right->len && MIN(left->len, right->len) != 1)
        return error_set(err, ERROR_USAGE, "%s cannot be compared with %s", a->type, b->type);
    for (guint nth = 0; nth < MAX(left->len, right->len); nth++) {
        IcudaRun pair = {.count = 1};
        pair.sides[0] = nth_number(left, nth, &pair);
        pair.sides[1] = nth_number(right, nth, &pair);
        if (!add_pair(walk, pair, err))
            return false;
    }
    return true;
}

// A narrow type is rounded at the inputs too, and that error does not shrink where a sum cancels.
static double default_atol(const IcudaRun *defaults, double rtol, Scale scale) {
    bool is_narrow = defaults->rtol > kinds[ICUDA_F32].rtol;
    double size = fmax(fmin(1, scale.largest), is_narrow ? scale.cancelling : 0);
    return fmin(fmin(defaults->rtol, rtol) * size, fmax(hidden_share * scale.mean, defaults->atol));
}

static Tolerance apply_tolerance(IcudaRun *runs, const IcudaRun *defaults, int count,
                                 Tolerance given, Scale scale) {
    Tolerance widest = {0, 0};
    for (int i = 0; i < count; i++) {
        runs[i].rtol = given.rtol < 0 ? defaults[i].rtol : given.rtol;
        runs[i].atol =
            given.atol < 0 ? default_atol(&defaults[i], runs[i].rtol, scale) : given.atol;
        widest = (Tolerance){fmax(widest.rtol, runs[i].rtol), fmax(widest.atol, runs[i].atol)};
    }
    return widest;
}

static bool is_one_value(const View *view) {
    uint64_t low, bytes;
    view_span(view, &low, &bytes);
    return bytes == view->element.size && view_count(view) > 1;
}

static const Scale unit_scale = {1, INFINITY, 0};

// A fixed atol would pass any two arrays of tiny numbers. A plain 0 has no size to go by.
static Scale scale_of(const Walk *walk) {
    const IcudaSizes *sizes = &walk->tally.sizes;
    for (int side = 0; side < 2; side++)
        if (sizes->largest[side] == 0 && is_one_value(walk->views[side]))
            return unit_scale;
    double count = (double)MAX(sizes->count, 1);
    return (Scale){fmax(sizes->largest[0], sizes->largest[1]),
                   (sizes->positive + sizes->negative) / count,
                   4 * fmin(sizes->positive, sizes->negative) / count};
}

// The walk follows the memory of the first operand, or of the second if that is one value.
static int axis_at(const Walk *walk, int step) {
    const View *view = walk->views[is_one_value(walk->views[0])];
    return view_is_column_major(view) ? step : view->rank - 1 - step;
}

static DifferenceMap make_map(const View *view) {
    DifferenceMap map = {.cell_lengths = {1, 1}};
    if (view->rank != 2)
        return map;
    for (int axis = 0; axis < 2; axis++) {
        // Tiles are powers of two as a rule, so their edges fall between cells.
        while ((map.cells[axis] = (view->extents[axis] - 1) / map.cell_lengths[axis] + 1) >
               ICUDA_COMPARE_MAP_SIDE)
            map.cell_lengths[axis] *= 2;
    }
    map.counts = g_new0(uint64_t, map.cells[0] * map.cells[1]);
    return map;
}

static void plan_axes(Walk *walk, const DifferenceMap *map) {
    const View *a = walk->views[0], *b = walk->views[1];
    View positions = view_dense(0, (Element){.size = 1}, a->rank, a->extents, false);
    walk->job.bases[0] = a->base;
    walk->job.bases[1] = b->base;
    walk->job.count = view_count(a);
    walk->job.rank = a->rank;
    for (int step = 0; step < ICUDA_COMPARE_RANK; step++)
        walk->job.axes[step].cell_length = 1;
    for (int step = 0; step < a->rank; step++) {
        int axis = axis_at(walk, step);
        walk->job.axes[step] = (IcudaCompareAxis){
            .extent = a->extents[axis],
            .weight = (uint64_t)positions.stride_bytes[axis],
            .stride_bytes = {a->stride_bytes[axis], b->stride_bytes[axis]},
            .cell_length = map->counts ? map->cell_lengths[axis] : 1,
            .cell_weight = axis == 0 ? map->cells[1] : 1,
        };
    }
    walk->map = map->counts;
    walk->map_cells = map->cells[0] * map->cells[1];
}

static void take_figures(const Walk *walk, Comparison *result) {
    const IcudaTally *tally = &walk->tally;
    result->differing = tally->differing;
    result->nans = tally->nans;
    result->largest_error = tally->largest.error;
    result->largest_at = tally->largest.position;
    result->worst_error = tally->worst.error;
    result->worst_at = tally->worst.position;
    result->first_at = tally->first;
    for (int step = 0; step < walk->job.rank; step++) {
        result->low[axis_at(walk, step)] = tally->low[step];
        result->high[axis_at(walk, step)] = tally->high[step];
    }
}

bool comparison_run(const View *a, const View *b, Tolerance tolerance, Comparison *result,
                    Error *err) {
    *result = (Comparison){.count = view_count(a)};
    g_autofree Walk *walk = g_new(Walk, 1);
    *walk = (Walk){.views = {a, b}};
    if (!pair_numbers(walk, err))
        return false;
    if (result->count == 0)
        return true;
    result->map = make_map(a);
    plan_axes(walk, &result->map);

    int count = walk->job.run_count;
    g_autofree IcudaRun *defaults = g_memdup2(walk->runs, sizeof walk->runs);
    Tolerance unscaled = apply_tolerance(walk->runs, defaults, count, tolerance, unit_scale);
    if (!comparison_walk(walk, err))
        return false;
    result->tolerance = apply_tolerance(walk->runs, defaults, count, tolerance, scale_of(walk));
    double narrower = count > 1 ? 0 : fmin(result->tolerance.atol, unscaled.atol);
    bool may_change =
        result->tolerance.atol != unscaled.atol && walk->tally.largest.error > narrower;
    if (may_change && !comparison_walk(walk, err))
        return false;
    take_figures(walk, result);
    return true;
}

void comparison_clear(Comparison *result) {
    g_clear_pointer(&result->map.counts, g_free);
}
