// float_bits.h: floating-point numbers from their bits and back. None of these has a branch, so a
// loop around them is vectorised.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

// A function whose loops the compiler is to vectorise, for each instruction set worth having.
#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__SANITIZE_ADDRESS__) &&                     \
    !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

ALWAYS_INLINE float f32_value(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ALWAYS_INLINE uint32_t f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ALWAYS_INLINE double f64_value(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ALWAYS_INLINE uint64_t f64_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// Given `?:`, gcc moves arithmetic that might trap into the branches, and then will not vectorise.
ALWAYS_INLINE uint32_t choose32(bool condition, uint32_t yes, uint32_t no) {
    return (yes & -(uint32_t)condition) | (no & ~-(uint32_t)condition);
}

ALWAYS_INLINE uint64_t choose64(bool condition, uint64_t yes, uint64_t no) {
    return (yes & -(uint64_t)condition) | (no & ~-(uint64_t)condition);
}

ALWAYS_INLINE float f16_to_float(uint16_t bits) {
    uint32_t shifted = (bits & 0x7fffU) << 13, sign = (bits & 0x8000U) << 16;
    uint32_t finite = f32_bits(f32_value(shifted) * 0x1p112F); // From one bias to the other.
    return f32_value(sign | choose32((bits & 0x7c00) == 0x7c00, shifted | 0x7f800000, finite));
}

// It has no infinity, and one NaN of each sign.
ALWAYS_INLINE float e4m3_to_float(uint8_t bits) {
    uint32_t size = bits & 0x7fU, half = (bits & 0x80U) << 8 | size << 7;
    return 256 * f16_to_float((uint16_t)choose32(size == 0x7f, 0x7fff, half));
}

ALWAYS_INLINE float bf16_to_float(uint16_t bits) {
    return f32_value((uint32_t)bits << 16);
}
