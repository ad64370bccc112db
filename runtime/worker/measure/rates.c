#include "runtime/worker/measure/rates.h"

#include <math.h>

#include "runtime/device/device.h"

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

static bool check_amount(const char *magic, const char *option, IcudaAmount amount, Error *err) {
    return !amount.is_given || (amount.value > 0 && isfinite(amount.value)) ||
           error_set(err, ERROR_USAGE, "%s: %s must be finite and above 0, not %g", magic, option,
                     amount.value);
}

bool rates_check(const char *magic, IcudaAmounts amounts, Error *err) {
    return check_amount(magic, "--bytes", amounts.bytes, err) &&
           check_amount(magic, "--flops", amounts.flops, err);
}

Rates rates_of(IcudaAmounts amounts, const Measurement *times) {
    return (Rates){{amounts.bytes.value, times->on_cpu ? 0 : peak_bytes_per_s()},
                   {amounts.flops.value, times->on_cpu ? 0 : peak_flops_per_s()}};
}
