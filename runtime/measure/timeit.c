// %timeit: measures a statement, and sends the figures with this device's peaks.
#include "runtime/include/host/icuda/timeit.h"

#include <math.h>

#include "runtime/base/running.h"
#include "runtime/device/device.h"
#include "runtime/measure/measure.h"
#include "runtime/preview/show.h"

// 0 if the device does not tell, which leaves the peak out.
static double attribute(enum cudaDeviceAttr which) {
    const Device *device = device_if_open();
    int value = 0;
    return device->attribute(device->current(), which, &value) ? 0 : value;
}

// Clock rates are in kHz, and memory moves data on both edges.
static double peak_bytes_per_s(void) {
    return 2 * 1e3 * attribute(cudaDevAttrMemoryClockRate) *
           attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
}

// A fused multiply-add counts as two. The widths are those of the CUDA programming guide's table of
// instruction throughput.
static double peak_flops_per_s(void) {
    int arch = (int)(10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                     attribute(cudaDevAttrComputeCapabilityMinor));
    int lanes = arch <= 80 ? 64 : 128;
    return 2 * 1e3 * attribute(cudaDevAttrClockRate) * lanes *
           attribute(cudaDevAttrMultiProcessorCount);
}

static bool check_amount(const char *option, IcudaAmount amount, Error *err) {
    return !amount.is_given || (amount.value > 0 && isfinite(amount.value)) ||
           error_set(err, ERROR_USAGE, "%%timeit: %s must be finite and above 0, not %g", option,
                     amount.value);
}

static json_t *describe(const IcudaTimeit *options, const Measurement *result) {
    return json_pack("{s:s, s:f, s:f, s:f, s:i, s:b, s:b, s:b, s:f, s:f, s:f, s:f}", "kind",
                     "timeit", "median_us", result->median_us, "min_us", result->min_us, "noise",
                     result->noise, "runs", (int)result->runs, "warm", options->is_warm, "on_cpu",
                     result->on_cpu, "includes_host", result->includes_host, "bytes",
                     options->bytes.value, "flops", options->flops.value, "peak_bytes",
                     result->on_cpu ? 0 : peak_bytes_per_s(), "peak_flops",
                     result->on_cpu ? 0 : peak_flops_per_s());
}

void icuda_timeit(const IcudaTimeit *options, void (*run)(void *context), void *context) {
    MeasureRequest request = {
        .run = run, .context = context, .is_warm = options->is_warm, .tables_first_run = true};
    Measurement result = {0};
    Error err = {0};
    if (!check_amount("--bytes", options->bytes, &err) ||
        !check_amount("--flops", options->flops, &err) || !measure_code(&request, &result, &err) ||
        !show_display(describe(options, &result), &err))
        running_fail(&err);
}
