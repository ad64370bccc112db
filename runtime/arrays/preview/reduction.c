#include "runtime/arrays/preview/reduction.h"

#include <math.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/own_kernel.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/numbers.h"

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
    int previous = device->current(), ordinal = memory_find(pass->tiling->plan.base)->device;
    bool ok = access_check(device->select(ordinal), "choosing a device", err) &&
              launch_pass(device, pass, err);
    device->select(previous);
    return ok;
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

bool reduction_summarise(const Tiling *tiling, Summary *tiles, Error *err) {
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

bool reduction_count_bins(const Tiling *tiling, IcudaScale scale, uint64_t *bins, Error *err) {
    size_t count = (size_t)tiling->plan.tiles * ICUDA_SUMMARY_BINS;
    g_autofree unsigned *parts = g_new(unsigned, count);
    Pass pass = {
        "icuda_count_bins",   tiling, scale, tiling->plan.tiles, tiling->plan.threads, parts,
        count * sizeof *parts};
    if (!run_pass(&pass, err))
        return false;
    for (size_t i = 0; i < count; i++)
        bins[i % ICUDA_SUMMARY_BINS] += parts[i];
    return true;
}

bool reduction_shrink(const Tiling *tiling, IcudaScale scale, uint8_t *levels, Error *err) {
    unsigned blocks = divide_up(tiling->plan.tiles, ICUDA_SUMMARY_THREADS);
    Pass pass = {"icuda_shrink",    tiling, scale, blocks, ICUDA_SUMMARY_THREADS, levels,
                 tiling->plan.tiles};
    return run_pass(&pass, err);
}
