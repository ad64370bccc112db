#include "runtime/arrays/scalars.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/float_bits.h"

typedef struct {
    size_t size;
    bool is_signed;
    int precision;    // Bits of a floating-point significand, with the implied one; 0 for integers.
    int min_exponent; // Of the smallest normal number.
} Format;

static const Format formats[] = {
    [ICUDA_BOOL] = {1, false, 0, 0},    [ICUDA_I8] = {1, true, 0, 0},
    [ICUDA_U8] = {1, false, 0, 0},      [ICUDA_I16] = {2, true, 0, 0},
    [ICUDA_U16] = {2, false, 0, 0},     [ICUDA_I32] = {4, true, 0, 0},
    [ICUDA_U32] = {4, false, 0, 0},     [ICUDA_I64] = {8, true, 0, 0},
    [ICUDA_U64] = {8, false, 0, 0},     [ICUDA_F16] = {2, true, 11, -14},
    [ICUDA_BF16] = {2, true, 8, -126},  [ICUDA_F32] = {4, true, 24, -126},
    [ICUDA_F64] = {8, true, 53, -1022}, [ICUDA_E4M3] = {1, true, 4, -6},
    [ICUDA_E5M2] = {1, true, 3, -14},   [ICUDA_E8M0] = {1, false, 1, -127},
};
static const Format long_double = {sizeof(long double), true, LDBL_MANT_DIG, LDBL_MIN_EXP - 1};
// About ten digits: a longer mean would show how it was summed.
static const Format mean_format = {8, true, 35, -1022};

size_t scalar_size(IcudaScalar scalar) {
    return formats[scalar].size;
}

bool scalar_is_whole(IcudaScalar scalar) {
    return formats[scalar].precision == 0;
}

long double scalar_read(IcudaScalar scalar, const void *bytes) {
    const Format *format = &formats[scalar];
    union {
        uint64_t bits;
        float f32;
        double f64;
    } number = {0};
    memcpy(&number, bytes, format->size); // CUDA's hosts are all little-endian.
    int unused_bits = 64 - 8 * (int)format->size;

    switch (scalar) {
    case ICUDA_BOOL:
        return number.bits != 0;
    case ICUDA_F16:
        return f16_to_float((uint16_t)number.bits);
    case ICUDA_BF16:
        return bf16_to_float((uint16_t)number.bits);
    case ICUDA_E4M3:
        return e4m3_to_float((uint8_t)number.bits);
    case ICUDA_E5M2:
        return e5m2_to_float((uint8_t)number.bits);
    case ICUDA_E8M0:
        return number.bits == 0xff ? NAN : ldexpl(1, (int)number.bits + format->min_exponent);
    case ICUDA_F32:
        return number.f32;
    case ICUDA_F64:
        return number.f64;
    default:
        if (format->is_signed)
            return (int64_t)(number.bits << unused_bits) >> unused_bits;
        return number.bits;
    }
}

static const struct {
    long double least, greatest;
} integer_ranges[] = {
    [ICUDA_BOOL] = {0, 1},         [ICUDA_I8] = {INT8_MIN, INT8_MAX},
    [ICUDA_U8] = {0, UINT8_MAX},   [ICUDA_I16] = {INT16_MIN, INT16_MAX},
    [ICUDA_U16] = {0, UINT16_MAX}, [ICUDA_I32] = {INT32_MIN, INT32_MAX},
    [ICUDA_U32] = {0, UINT32_MAX}, [ICUDA_I64] = {INT64_MIN, INT64_MAX},
    [ICUDA_U64] = {0, UINT64_MAX},
};

static bool store_narrow_float(IcudaScalar scalar, long double value, void *to) {
    const Format *format = &formats[scalar];
    int fraction_bits = format->precision - 1;
    long sign = 1L << (8 * format->size - 1), nan = sign - 1;
    bool has_infinity = scalar != ICUDA_E4M3;
    long beyond = has_infinity ? nan >> fraction_bits << fraction_bits : nan;
    long bits = isnan(value) ? nan : isinf(value) ? beyond : 0;
    if (isfinite(value) && value != 0) {
        int exponent = MAX(ilogbl(value), format->min_exponent);
        // The leading bit, and any carry of the rounding, go into the exponent's field.
        bits = ((long)(exponent - format->min_exponent) << fraction_bits) +
               lrintl(ldexpl(fabsl(value), fraction_bits - exponent));
    }
    memcpy(to, &(long){bits | (signbit(value) ? sign : 0)}, format->size);
    return bits < beyond || isnan(value) || (isinf(value) && has_infinity);
}

// It is all exponent, and CUDA's headers do not round it to the nearest.
static bool store_e8m0(long double value, uint8_t *to) {
    *to = value > 0 && isfinite(value) ? (uint8_t)(ilogbl(value) + 127) : 0xff;
    return isnan(value) || scalar_read(ICUDA_E8M0, to) == value;
}

static bool store_integer(IcudaScalar scalar, long double value, void *to) {
    if (!(value >= integer_ranges[scalar].least && value <= integer_ranges[scalar].greatest))
        return false;
    uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    memcpy(to, &bits, scalar_size(scalar));
    return value < 0 ? (int64_t)bits == value : bits == value;
}

bool scalar_store(IcudaScalar scalar, long double value, void *to) {
    switch (scalar) {
    case ICUDA_F16:
    case ICUDA_BF16:
    case ICUDA_E4M3:
    case ICUDA_E5M2:
        return store_narrow_float(scalar, value, to);
    case ICUDA_E8M0:
        return store_e8m0(value, to);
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

static long double round_to(const Format *format, long double value) {
    if (value == 0 || !isfinite(value))
        return value;
    int shift = format->precision - 1 - MAX(ilogbl(value), format->min_exponent);
    return ldexpl(rintl(ldexpl(value, shift)), -shift);
}

static bool reads_back(const Format *format, const char *digits, long double value) {
    // A double is too near a long double's width to be rounded twice.
    if (format->precision == DBL_MANT_DIG)
        return strtod(digits, NULL) == value;
    return round_to(format, strtold(digits, NULL)) == value;
}

// A number with more digits than this before its point is written with an exponent.
static int fixed_digits(const Format *format) {
    return format->precision > FLT_MANT_DIG ? 16 : 9;
}

// Any decimal of this many digits survives the format, so a shorter spelling of `value` shows at
// this length as trailing zeros. Subnormal numbers promise nothing.
static int sure_digits(const Format *format, long double value) {
    return value != 0 && ilogbl(value) >= format->min_exponent ? (format->precision - 1) * 3 / 10
                                                               : 0;
}

static void append_shortest(GString *text, const Format *format, long double value) {
    if (!isfinite(value)) {
        g_string_append(text, isnan(value) ? "NaN" : value < 0 ? "-inf" : "inf");
        return;
    }
    char digits[80];
    int decimals = MAX(sure_digits(format, value) - 2, -1);
    do
        snprintf(digits, sizeof digits, "%.*Le", ++decimals, value);
    while (decimals < LDBL_DECIMAL_DIG && !reads_back(format, digits, value));

    const char *end = strchr(digits, 'e');
    int exponent = (int)strtol(end + 1, NULL, 10);
    while (decimals > 0 && *--end == '0')
        decimals--;
    if (exponent >= -4 && exponent < fixed_digits(format))
        snprintf(digits, sizeof digits, "%.*Lf", MAX(decimals - exponent, 0), value);
    else
        snprintf(digits, sizeof digits, "%.*Le", decimals, value);
    g_string_append(text, g_strdelimit(digits, ",", '.')); // A cell may have set a locale.
}

void scalar_append(GString *text, IcudaScalar scalar, long double value) {
    if (scalar == ICUDA_BOOL)
        g_string_append(text, value != 0 ? "true" : "false");
    else if (formats[scalar].precision && formats[scalar].size == 1)
        append_shortest(text, &formats[ICUDA_F64], value); // Its own would give 400 for 416.
    else if (formats[scalar].precision)
        append_shortest(text, &formats[scalar], value);
    else
        g_string_append_printf(text, "%.0Lf", value);
}

void scalar_append_lanes(GString *text, IcudaScalar scalar, int lanes, const void *bytes) {
    g_string_append(text, lanes > 1 ? "(" : "");
    for (int lane = 0; lane < lanes; lane++) {
        const char *number = (const char *)bytes + (size_t)lane * scalar_size(scalar);
        g_string_append(text, lane ? ", " : "");
        scalar_append(text, scalar, scalar_read(scalar, number));
    }
    g_string_append(text, lanes > 1 ? ")" : "");
}

void scalar_append_mean(GString *text, IcudaScalar scalar, long double mean) {
    int precision = formats[scalar].precision;
    const Format *format =
        precision && precision <= FLT_MANT_DIG ? &formats[ICUDA_F32] : &mean_format;
    char digits[40]; // Rounded in decimal first, so that its last digit is the mean's own.
    snprintf(digits, sizeof digits, "%.9Le", mean);
    long double rounded = round_to(format, format == &mean_format ? strtold(digits, NULL) : mean);
    // Digits before the point are all shown, so they must be the mean's own.
    bool is_whole = fabsl(mean) >= fminl(ldexpl(1, format->precision - 1), 1e9L) &&
                    fabsl(mean) < powl(10, fixed_digits(format));
    if (is_whole)
        g_string_append_printf(text, "%.0Lf", mean);
    else
        append_shortest(text, format, rounded);
}

void scalar_append_sum(GString *text, IcudaScalar scalar, long double sum) {
    if (fabsl(sum) < (scalar_is_whole(scalar) ? 0x1p64L : 0x1p53L) && sum == truncl(sum))
        g_string_append_printf(text, "%.0Lf", sum);
    else
        scalar_append_mean(text, scalar, sum);
}

void scalar_append_as_written(GString *text, long double value) {
    if (value == floorl(value) && fabsl(value) <= UINT64_MAX)
        scalar_append(text, ICUDA_I64, value);
    else
        scalar_append(text, (float)value == value ? ICUDA_F32 : ICUDA_F64, (double)value);
}

void scalar_append_long_double(GString *text, long double value) {
    append_shortest(text, &long_double, value);
}
