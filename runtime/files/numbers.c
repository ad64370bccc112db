#include "runtime/files/numbers.h"

#include <math.h>
#include <string.h>

static const struct {
    long double least, greatest;
} integer_ranges[] = {
    [ICUDA_BOOL] = {0, 1},         [ICUDA_I8] = {INT8_MIN, INT8_MAX},
    [ICUDA_U8] = {0, UINT8_MAX},   [ICUDA_I16] = {INT16_MIN, INT16_MAX},
    [ICUDA_U16] = {0, UINT16_MAX}, [ICUDA_I32] = {INT32_MIN, INT32_MAX},
    [ICUDA_U32] = {0, UINT32_MAX}, [ICUDA_I64] = {INT64_MIN, INT64_MAX},
    [ICUDA_U64] = {0, UINT64_MAX},
};

static bool store_16_bit_float(int fraction_bits, long double value, void *to) {
    int least_exponent = 2 - (1 << (14 - fraction_bits));
    long infinity = 0x7fff >> fraction_bits << fraction_bits;
    long bits = isnan(value) ? 0x7fff : isinf(value) ? infinity : 0;
    if (isfinite(value) && value != 0) {
        int exponent = MAX(ilogbl(value), least_exponent);
        // The leading bit, and any carry of the rounding, go into the exponent's field.
        bits = ((long)(exponent - least_exponent) << fraction_bits) +
               lrintl(ldexpl(fabsl(value), fraction_bits - exponent));
    }
    memcpy(to, &(uint16_t){(uint16_t)(bits | (signbit(value) ? 0x8000 : 0))}, 2);
    return !isfinite(value) || bits < infinity;
}

static bool store_integer(IcudaScalar scalar, long double value, void *to) {
    if (!(value >= integer_ranges[scalar].least && value <= integer_ranges[scalar].greatest))
        return false;
    uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    memcpy(to, &bits, scalar_size(scalar));
    return value < 0 ? (int64_t)bits == value : bits == value;
}

bool number_store(IcudaScalar scalar, long double value, void *to) {
    switch (scalar) {
    case ICUDA_F16:
        return store_16_bit_float(10, value, to);
    case ICUDA_BF16:
        return store_16_bit_float(7, value, to);
    case ICUDA_F32:
        memcpy(to, &(float){(float)value}, sizeof(float));
        return isfinite((float)value) || !isfinite(value);
    case ICUDA_F64:
        memcpy(to, &(double){(double)value}, sizeof(double));
        return isfinite((double)value) || !isfinite(value);
    default:
        return store_integer(scalar, value, to);
    }
}

Element number_element(Element element, bool *is_complex) {
    if (!g_regex_match_simple("^[\\w:]*\\bcomplex<(float|double)>$", element.type, 0, 0))
        return element;
    *is_complex = true;
    element.scalar = element.size == 2 * sizeof(float) ? ICUDA_F32 : ICUDA_F64;
    element.lanes = 2;
    return element;
}
