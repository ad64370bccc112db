// compare_rules.h: how two elements are judged. The worker compiles the same functions as C for
// small arrays and the CPU device, so that neither changes a verdict. The includer defines
// ICUDA_COMPARE_FUNCTION, and the two functions that have no body here.
#pragma once
#include "compare_abi.h"

typedef struct {
    double value;
    int is_integer;
    unsigned long long magnitude; // Exact, for an integer.
} IcudaNumber;

typedef struct {
    double error;
    int differs, has_nan;
} IcudaVerdict;

ICUDA_COMPARE_FUNCTION unsigned long long icuda_compare_load(unsigned long long at, unsigned size);
ICUDA_COMPARE_FUNCTION double icuda_compare_real(unsigned long long bits, IcudaReading reading);

ICUDA_COMPARE_FUNCTION IcudaNumber icuda_compare_read(const IcudaRunSide *side,
                                                      unsigned long long element,
                                                      unsigned long long nth) {
    unsigned long long bits =
        icuda_compare_load(element + side->offset + nth * side->step_bytes, side->size);
    IcudaNumber number = {0, side->reading < ICUDA_READ_F16, bits};
    unsigned long long sign = 1ULL << (8 * side->size - 1);
    int is_negative = side->reading == ICUDA_READ_SIGNED && bits & sign;
    if (side->reading == ICUDA_READ_BOOL)
        number.magnitude = bits != 0;
    if (is_negative)
        number.magnitude = 2 * sign - bits;
    if (number.is_integer)
        number.value = is_negative ? -(double)number.magnitude : (double)number.magnitude;
    else
        number.value = icuda_compare_real(bits, side->reading);
    return number;
}

// A double cannot tell large integers apart, so whole numbers are subtracted as integers.
ICUDA_COMPARE_FUNCTION double icuda_compare_distance(IcudaNumber a, IcudaNumber b) {
    double rough = a.value == b.value ? 0 : fabs(a.value - b.value);
    if (!(a.is_integer || b.is_integer) || !(fabs(a.value) >= 0x1p53 && rough < 0x1p52))
        return rough;
    if ((!a.is_integer && fabs(a.value) >= 0x1p64) || (!b.is_integer && fabs(b.value) >= 0x1p64))
        return fmax(rough, 1);
    unsigned long long x = a.is_integer ? a.magnitude : (unsigned long long)fabs(a.value);
    unsigned long long y = b.is_integer ? b.magnitude : (unsigned long long)fabs(b.value);
    return (double)(x > y ? x - y : y - x);
}

ICUDA_COMPARE_FUNCTION int icuda_compare_is_finite(double value) {
    return fabs(value) <= 0x1.fffffffffffffp1023;
}

ICUDA_COMPARE_FUNCTION void icuda_compare_measure(IcudaSizes *sizes, int side, IcudaNumber number) {
    if (number.is_integer || !icuda_compare_is_finite(number.value))
        return;
    double size = fabs(number.value);
    sizes->largest[side] = size > sizes->largest[side] ? size : sizes->largest[side];
    sizes->positive += number.value > 0 ? size : 0;
    sizes->negative += number.value < 0 ? size : 0;
    sizes->count++;
}

ICUDA_COMPARE_FUNCTION void icuda_compare_numbers(const IcudaRun *run, IcudaNumber a, IcudaNumber b,
                                                  IcudaVerdict *verdict) {
    double error = icuda_compare_distance(a, b);
    if (error != error) {
        verdict->has_nan = 1;
        error = icuda_compare_real(0x7f800000, ICUDA_READ_F32); // Infinity.
    }
    verdict->error = fmax(verdict->error, error);
    verdict->differs |= error != 0 && !(icuda_compare_is_finite(error) &&
                                        error <= fma(run->rtol, fabs(b.value), run->atol));
}

ICUDA_COMPARE_FUNCTION void icuda_compare_keep(IcudaExtreme *kept, IcudaExtreme other) {
    if (other.error > kept->error ||
        (other.error == kept->error && other.position < kept->position))
        *kept = other;
}

ICUDA_COMPARE_FUNCTION void icuda_compare_merge(IcudaTally *into, const IcudaTally *part) {
    icuda_compare_keep(&into->largest, part->largest);
    into->sizes.largest[0] = fmax(into->sizes.largest[0], part->sizes.largest[0]);
    into->sizes.largest[1] = fmax(into->sizes.largest[1], part->sizes.largest[1]);
    into->sizes.positive += part->sizes.positive;
    into->sizes.negative += part->sizes.negative;
    into->sizes.count += part->sizes.count;
    if (!part->differing)
        return;
    icuda_compare_keep(&into->worst, part->worst);
    if (!into->differing || part->first < into->first)
        into->first = part->first;
    for (int axis = 0; axis < ICUDA_COMPARE_RANK; axis++) {
        if (!into->differing || part->low[axis] < into->low[axis])
            into->low[axis] = part->low[axis];
        if (part->high[axis] > into->high[axis])
            into->high[axis] = part->high[axis];
    }
    into->differing += part->differing;
    into->nans += part->nans;
}

// Judges the element that is `at`th in the walk. Returns its cell of the map if it differs, or -1.
ICUDA_COMPARE_FUNCTION long long icuda_compare_element(const IcudaCompareJob *job,
                                                       const IcudaRun *runs, unsigned long long at,
                                                       IcudaTally *tally) {
    IcudaTally own = {0, 0, 0, {0, 0}, {0, 0}, {{0, 0}, 0, 0, 0}, {0}, {0}};
    unsigned long long left = job->bases[0], right = job->bases[1];
    for (int axis = 0; axis < ICUDA_COMPARE_RANK; axis++) {
        if (axis >= job->rank)
            continue;
        const IcudaCompareAxis *along = &job->axes[axis];
        unsigned long long rest = axis + 1 < job->rank ? at / along->extent : 0;
        unsigned long long index = own.low[axis] = own.high[axis] = at - rest * along->extent;
        left += index * (unsigned long long)along->stride_bytes[0];
        right += index * (unsigned long long)along->stride_bytes[1];
        own.first += index * along->weight;
        at = rest;
    }

    IcudaVerdict verdict = {0, 0, 0};
    for (const IcudaRun *run = runs; run < runs + job->run_count; run++) {
        for (unsigned long long nth = 0; nth < run->count; nth++) {
            IcudaNumber a = icuda_compare_read(&run->sides[0], left, nth);
            IcudaNumber b = icuda_compare_read(&run->sides[1], right, nth);
            icuda_compare_measure(&own.sizes, 0, a);
            icuda_compare_measure(&own.sizes, 1, b);
            icuda_compare_numbers(run, a, b, &verdict);
        }
    }
    own.largest.error = verdict.error;
    own.largest.position = own.first;
    own.worst = own.largest;
    own.differing = verdict.differs != 0;
    own.nans = verdict.has_nan != 0;
    icuda_compare_merge(tally, &own);
    if (!verdict.differs)
        return -1;
    return (long long)(own.low[0] / job->axes[0].cell_length * job->axes[0].cell_weight +
                       own.low[1] / job->axes[1].cell_length * job->axes[1].cell_weight);
}
