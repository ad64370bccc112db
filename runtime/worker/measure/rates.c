#include "runtime/worker/measure/rates.h"

#include <math.h>

#include "runtime/device/device.h"

static bool check_amount(const char *magic, const char *option, IcudaAmount amount, Error *err) {
    return !amount.is_given || (amount.value > 0 && isfinite(amount.value)) ||
           error_set(err, ERROR_USAGE, "%s: %s must be finite and above 0, not %g", magic, option,
                     amount.value);
}

bool rates_check(const char *magic, IcudaAmounts amounts, Error *err) {
    return check_amount(magic, "--bytes", amounts.bytes, err) &&
           check_amount(magic, "--flops", amounts.flops, err);
}

// The peak is the highest among the arithmetic of the kernels that were timed.
Rates rates_of(IcudaAmounts amounts, const Measurement *times) {
    Peaks peaks = times->on_cpu ? (Peaks){0} : device_peaks();
    MathKind best = times->math_kinds ? (MathKind)__builtin_ctz(times->math_kinds) : MATH_FP32;
    for (MathKind kind = 0; kind < MATH_KINDS; kind++)
        if (times->math_kinds >> kind & 1 && peaks.flops_per_s[kind] > peaks.flops_per_s[best])
            best = kind;
    return (Rates){{amounts.bytes.value, peaks.bytes_per_s},
                   {amounts.flops.value, peaks.flops_per_s[best]},
                   best};
}
