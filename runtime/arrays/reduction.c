#include "runtime/arrays/reduction.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/arrays/access.h"
#include "runtime/base/json.h"
#include "runtime/base/uplink.h"
#include "runtime/device/device.h"

typedef struct {
    DeviceKernel *kernel;
    uint64_t partials; // The address of its results.
} Reducer;

typedef struct {
    uint64_t extent;
    int64_t stride_bytes;
} Axis;

static const char *const kernel_names[] = {
    [ICUDA_BOOL] = "icuda_summarise<icuda::summary::Bool>",
    [ICUDA_I8] = "icuda_summarise<signed char>",
    [ICUDA_U8] = "icuda_summarise<unsigned char>",
    [ICUDA_I16] = "icuda_summarise<short>",
    [ICUDA_U16] = "icuda_summarise<unsigned short>",
    [ICUDA_I32] = "icuda_summarise<int>",
    [ICUDA_U32] = "icuda_summarise<unsigned>",
    [ICUDA_I64] = "icuda_summarise<long long>",
    [ICUDA_U64] = "icuda_summarise<unsigned long long>",
    [ICUDA_F16] = "icuda_summarise<icuda::summary::Half>",
    [ICUDA_BF16] = "icuda_summarise<icuda::summary::Bfloat>",
    [ICUDA_F32] = "icuda_summarise<float>",
    [ICUDA_F64] = "icuda_summarise<double>",
};

const char *reduction_kernel_name(IcudaScalar scalar) {
    return kernel_names[scalar];
}

static int by_stride(const void *left, const void *right) {
    int64_t a = ABS(((const Axis *)left)->stride_bytes);
    int64_t b = ABS(((const Axis *)right)->stride_bytes);
    return (a > b) - (a < b);
}

IcudaNumbers reduction_numbers(const View *view) {
    Axis axes[ALLOCATION_MAX_RANK];
    for (int axis = 0; axis < view->rank; axis++)
        axes[axis] = (Axis){view->extents[axis], view->stride_bytes[axis]};
    qsort(axes, (size_t)view->rank, sizeof *axes, by_stride); // Statistics need no order.

    int lanes = view->element.lanes;
    IcudaNumbers numbers = {
        .base = view->base,
        .count = view_count(view) * (uint64_t)lanes,
        .lanes = lanes,
        .rank = 1,
        .extents = {(uint64_t)lanes},
        .stride_bytes = {(int64_t)scalar_size(view->element.scalar)},
    };
    for (const Axis *axis = axes; axis < axes + view->rank; axis++) {
        int last = numbers.rank - 1;
        int64_t next_stride = numbers.stride_bytes[last] * (int64_t)numbers.extents[last];
        if (axis->extent == 1 || axis->stride_bytes == next_stride) {
            numbers.extents[last] *= axis->extent;
        } else {
            int place = numbers.extents[last] == 1 ? last : numbers.rank++;
            numbers.extents[place] = axis->extent;
            numbers.stride_bytes[place] = axis->stride_bytes;
        }
    }
    return numbers;
}

static bool load_reducer(const Device *device, const json_t *built, const char *name,
                         Reducer *reducer, Error *err) {
    g_autofree char *ptx = NULL;
    if (!g_file_get_contents(json_get_string(built, "ptx"), &ptx, NULL, NULL))
        return error_set(err, ERROR_CUDA, "the code for this preview has left the compile cache");
    DeviceCode code = {.cubin_path = json_get_string(built, "cubin"), .ptx = ptx};
    const char *symbol = json_get_string(json_object_get(built, "lowered"), name);
    DeviceModule *module = NULL;
    size_t bytes = 0;

    cudaError_t status = device->module_load(&code, &module, err);
    if (status && err->kind)
        return false;
    if (status == cudaSuccess)
        status = device->module_global(module, "icuda_partials", &reducer->partials, &bytes);
    if (status == cudaSuccess)
        status = device->module_kernel(module, symbol, &reducer->kernel);
    return access_check(status, "loading the code for a preview", err);
}

static bool build_reducer(const Device *device, IcudaScalar scalar, Reducer *reducer, Error *err) {
    DeviceIdentity identity;
    if (!access_check(device->identify(device->current(), &identity), "naming the device", err))
        return false;
    json_t *built = uplink_call(json_pack("{s:s, s:s, s:[s], s:i}", "type", "compile", "text",
                                          "#include <icuda/summary.h>\n", "names",
                                          kernel_names[scalar], "arch", identity.arch),
                                err);
    bool ok = built && load_reducer(device, built, kernel_names[scalar], reducer, err);
    json_decref(built);
    return ok;
}

// For the current device. Only the cell's thread previews, so the table needs no lock.
static const Reducer *find_reducer(const Device *device, IcudaScalar scalar, Error *err) {
    static Reducer(*reducers)[G_N_ELEMENTS(kernel_names)];
    if (!reducers)
        reducers = g_malloc0_n((size_t)device->count(), sizeof *reducers);
    Reducer *kept = &reducers[device->current()][scalar];
    Reducer fresh = {0};
    if (!kept->kernel && !build_reducer(device, scalar, &fresh, err))
        return NULL;
    if (!kept->kernel)
        *kept = fresh;
    return kept;
}

static Summary summary_of_partial(IcudaScalar scalar, const IcudaPartial *partial) {
    return (Summary){
        .min = scalar_read(scalar, &partial->min),
        .max = scalar_read(scalar, &partial->max),
        .sum = partial->sum + ldexpl(partial->huge_sum, ICUDA_SUMMARY_SCALE),
        .finite = partial->finite,
        .nans = partial->nans,
        .infinities = partial->infinities,
    };
}

static bool reduce(const Device *device, const View *view, Summary *lanes, Error *err) {
    const Reducer *reducer = find_reducer(device, view->element.scalar, err);
    if (!reducer)
        return false;
    IcudaNumbers numbers = reduction_numbers(view);
    DeviceLaunch launch = {
        .kernel = reducer->kernel,
        .grid = {ICUDA_SUMMARY_BLOCKS, 1, 1},
        .block = {ICUDA_SUMMARY_THREADS, 1, 1},
        .arguments = (void *[]){&numbers},
    };
    int count = ICUDA_SUMMARY_BLOCKS * numbers.lanes;
    g_autofree IcudaPartial *partials = g_new0(IcudaPartial, count);

    cudaError_t status = device->launch(&launch);
    if (status == cudaSuccess)
        status = device->copy(partials, (const void *)(uintptr_t)reducer->partials,
                              (size_t)count * sizeof *partials, NULL);
    if (status == cudaSuccess)
        status = device->stream_synchronize(NULL);
    if (!access_check(status, "summarising an array", err))
        return false;

    memset(lanes, 0, SCALAR_MAX_LANES * sizeof *lanes);
    for (int i = 0; i < count; i++) {
        Summary part = summary_of_partial(view->element.scalar, &partials[i]);
        summary_merge(&lanes[i % numbers.lanes], &part);
    }
    return true;
}

bool reduction_run(const View *view, int ordinal, Summary lanes[SCALAR_MAX_LANES], Error *err) {
    if (view->base % scalar_size(view->element.scalar))
        return error_set(err, ERROR_INVALID_ACCESS, "this pointer is misaligned for %s",
                         view->element.type);
    const Device *device = device_get(err);
    if (!device)
        return false;
    int previous = device->current();
    bool ok = access_check(device->select(ordinal), "choosing a device", err) &&
              reduce(device, view, lanes, err);
    device->select(previous);
    return ok;
}
