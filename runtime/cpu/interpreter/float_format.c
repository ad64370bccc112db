#include "runtime/cpu/interpreter/float_format.h"

#include <math.h>

typedef struct {
    int exponent_bits, fraction_bits;
    int padding_bits; // Zeros below the fraction.
} Format;

static const Format formats[PTX_TYPE_COUNT] = {
    [PTX_F16] = {5, 10, 0}, [PTX_BF16] = {8, 7, 0},  [PTX_TF32] = {8, 10, 13},
    [PTX_F32] = {8, 23, 0}, [PTX_F64] = {11, 52, 0},
};

static uint64_t ones(int count) {
    return (UINT64_C(1) << count) - 1;
}

static int bias(const Format *format) {
    return (int)ones(format->exponent_bits - 1);
}

static uint64_t infinity(const Format *format) {
    return ones(format->exponent_bits) << format->fraction_bits;
}

static uint64_t sign_bit(const Format *format) {
    return UINT64_C(1) << (format->exponent_bits + format->fraction_bits + format->padding_bits);
}

// A finite number's magnitude is the result times two to the `scale`.
static uint64_t significand_of(const Format *format, uint64_t bits, int *scale) {
    int exponent = (int)((bits & infinity(format)) >> format->fraction_bits);
    *scale = MAX(exponent, 1) - bias(format) - format->fraction_bits;
    return (bits & ones(format->fraction_bits)) | (uint64_t)(exponent > 0) << format->fraction_bits;
}

double float_value(PtxType type, uint64_t bits) {
    return type == PTX_F64    ? f64_value(bits)
           : type == PTX_F16  ? f16_to_float((uint16_t)bits)
           : type == PTX_BF16 ? bf16_to_float((uint16_t)bits)
                              : f32_value((uint32_t)bits);
}

static bool is_towards_zero(Rounding rounding, bool is_negative) {
    return rounding == ROUND_ZERO || rounding == (is_negative ? ROUND_UP : ROUND_DOWN);
}

// `significand`, whose top bit is set, without its lowest `count` bits.
static uint64_t drop_bits(uint64_t significand, int count, Rounding rounding, bool is_negative) {
    const uint64_t half = UINT64_C(1) << 63;
    uint64_t kept = count < 64 ? significand >> count : 0;
    uint64_t rest = count <= 64 ? significand << (64 - count) : 1;
    if (rounding == ROUND_NEAREST)
        return kept + (rest > half - (kept & 1));
    if (rounding == ROUND_NEAREST_AWAY)
        return kept + (rest >= half);
    return kept + (rest && !is_towards_zero(rounding, is_negative));
}

static uint64_t pack(const Format *format, bool is_negative, uint64_t significand, int scale,
                     Rounding rounding) {
    uint64_t sign = is_negative ? sign_bit(format) : 0;
    if (!significand)
        return sign;
    int zeros = __builtin_clzll(significand);
    int exponent = scale + 63 - zeros + bias(format);
    int dropped = 63 - format->fraction_bits + MAX(1 - exponent, 0);
    // The leading one, and any carry from rounding, add to the exponent.
    uint64_t bits = ((uint64_t)MAX(exponent - 1, 0) << format->fraction_bits) +
                    drop_bits(significand << zeros, dropped, rounding, is_negative);
    if (bits >= infinity(format))
        bits = infinity(format) - is_towards_zero(rounding, is_negative);
    return sign | bits << format->padding_bits;
}

uint64_t float_round(PtxType type, double value, Rounding rounding) {
    const Format *format = &formats[type];
    if (type == PTX_F64)
        return f64_bits(value);
    if (isnan(value))
        return (sign_bit(format) - 1) & ~ones(format->padding_bits);
    if (isinf(value))
        return (value < 0 ? sign_bit(format) : 0) | infinity(format) << format->padding_bits;
    int scale;
    uint64_t significand = significand_of(&formats[PTX_F64], f64_bits(value), &scale);
    return pack(format, signbit(value), significand, scale, rounding);
}

uint64_t float_round_integer(PtxType type, bool is_negative, uint64_t magnitude,
                             Rounding rounding) {
    return pack(&formats[type], is_negative, magnitude, 0, rounding);
}

// An e4m3 has numbers where its infinity would be, so it is packed with a wider exponent.
uint8_t fp8_round(bool is_e4m3, double value) {
    if (isnan(value))
        return INT8_MAX;
    double size = is_e4m3 ? MIN(fabs(value), 448) * 0x1p-8 : MIN(fabs(value), 57344);
    int scale;
    uint64_t significand = significand_of(&formats[PTX_F64], f64_bits(size), &scale);
    uint64_t bits = pack(&(Format){5, 2 + is_e4m3, 0}, false, significand, scale, ROUND_NEAREST);
    return (uint8_t)(bits | (signbit(value) ? 0x80 : 0));
}

uint64_t float_keep_nan(PtxType type, double nan) {
    const Format *format = &formats[type];
    uint64_t payload = f64_bits(nan) >> (52 - format->fraction_bits) & ones(format->fraction_bits);
    uint64_t quiet = UINT64_C(1) << (format->fraction_bits - 1);
    return (signbit(nan) ? sign_bit(format) : 0) | (infinity(format) | quiet | payload)
                                                       << format->padding_bits;
}

uint64_t float_flush(PtxType type, uint64_t bits) {
    const Format *format = &formats[type];
    return bits >> format->padding_bits & infinity(format) ? bits : bits & sign_bit(format);
}
