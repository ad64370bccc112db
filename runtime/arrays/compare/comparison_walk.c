#include "runtime/arrays/compare/comparison_walk.h"

#include <math.h>
#include <string.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/own_kernel.h"
#include "runtime/arrays/scalars.h"
#include "runtime/device/device.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/text.h"

#define ICUDA_COMPARE_FUNCTION static inline
#include "runtime/include/device/icuda/compare_rules.h"

enum {
    COPY_LIMIT_BYTES = 256 << 10, // Up to here a copy is quicker than a launch.
    BOUNCE_BYTES = 8 << 20,
    ELEMENTS_FOR_A_THREAD = 32,
    INTERRUPT_INTERVAL = 1 << 20,
    NO_DEVICE = -1,
};

typedef struct {
    uint64_t low, bytes;
    int ordinal;
} Extent;

static inline unsigned long long icuda_compare_load(unsigned long long at, unsigned size) {
    unsigned long long bits = 0;
    memcpy(&bits, (const void *)(uintptr_t)at, size);
    return bits;
}

static inline double icuda_compare_real(unsigned long long bits, IcudaReading reading) {
    static const IcudaScalar scalars[] = {
        [ICUDA_READ_F16] = ICUDA_F16,   [ICUDA_READ_BF16] = ICUDA_BF16,
        [ICUDA_READ_F32] = ICUDA_F32,   [ICUDA_READ_F64] = ICUDA_F64,
        [ICUDA_READ_E4M3] = ICUDA_E4M3, [ICUDA_READ_E5M2] = ICUDA_E5M2,
        [ICUDA_READ_E8M0] = ICUDA_E8M0,
    };
    return (double)scalar_read(scalars[reading], &bits);
}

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
    if (!(*copy = g_try_malloc(extent.bytes))) {
        g_autofree char *size = text_bytes(extent.bytes);
        return error_set(err, ERROR_OUT_OF_MEMORY, "this comparison needs %s for a copy", size);
    }
    job->bases[side] += (uintptr_t)*copy - extent.low;
    return access_read(*copy, extent.low, extent.bytes, err);
}

static bool walk_on_host(Walk *walk, const Extent *extents, Error *err) {
    IcudaCompareJob job = walk->job;
    g_autofree char *left = NULL, *right = NULL;
    if (!fetch_operand(&job, 0, extents[0], &left, err) ||
        !fetch_operand(&job, 1, extents[1], &right, err))
        return false;
    for (uint64_t at = 0; at < job.count; at++) {
        long long cell = icuda_compare_element(&job, walk->runs, at, &walk->tally);
        if (cell >= 0 && walk->map)
            walk->map[cell]++;
        if (at % INTERRUPT_INTERVAL == 0 && !running_may_continue(err))
            return false;
    }
    return true;
}

static cudaError_t copy_and_wait(const Device *device, uintptr_t to, uintptr_t from, size_t bytes) {
    cudaError_t status = device->copy((void *)to, (const void *)from, bytes, NULL);
    return status ? status : device->stream_synchronize(NULL);
}

// Through the host, since two devices need not reach each other.
static bool upload(const Device *device, uint64_t to, Extent from, Error *err) {
    g_autofree char *bounce = g_malloc(MIN(from.bytes, BOUNCE_BYTES));
    for (uint64_t done = 0; done < from.bytes; done += BOUNCE_BYTES) {
        size_t bytes = MIN(from.bytes - done, BOUNCE_BYTES);
        if (!access_read(bounce, from.low + done, bytes, err) ||
            !access_check(copy_and_wait(device, to + done, (uintptr_t)bounce, bytes),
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
        copy_and_wait(device, comparer->variables[RUNS], (uintptr_t)walk->runs, sizeof walk->runs);
    if (status == cudaSuccess && has_map)
        status = device->fill((void *)(uintptr_t)comparer->variables[MAP], 0, map_bytes, NULL);
    if (status == cudaSuccess)
        status = device->launch(&launch);
    if (status == cudaSuccess)
        status = copy_and_wait(device, (uintptr_t)tallies, comparer->variables[TALLIES],
                               blocks * sizeof *tallies);
    if (status == cudaSuccess && has_map)
        status = copy_and_wait(device, (uintptr_t)walk->map, comparer->variables[MAP], map_bytes);
    for (unsigned block = 0; block < blocks; block++)
        icuda_compare_merge(&walk->tally, &tallies[block]);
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
    bool ok = upload(device, copy, extents[guest], err) && launch(device, walk, job, err);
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

bool comparison_walk(Walk *walk, Error *err) {
    walk->tally = (IcudaTally){0};
    if (walk->map)
        memset(walk->map, 0, walk->map_cells * sizeof *walk->map);
    Extent extents[] = {extent_of(walk->views[0]), extent_of(walk->views[1])};
    int larger = device_bytes(extents[1]) > device_bytes(extents[0]);
    if (device_bytes(extents[larger]) <= COPY_LIMIT_BYTES || !is_aligned(walk, 0) ||
        !is_aligned(walk, 1))
        return walk_on_host(walk, extents, err);

    const Device *device = device_get(err);
    if (!device)
        return false;
    int previous = device->current();
    bool ok = access_check(device->select(extents[larger].ordinal), "choosing a device", err) &&
              walk_on_device(device, walk, extents, !larger, err);
    device->select(previous);
    return ok;
}
