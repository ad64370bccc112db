#include <criterion/criterion.h>
#include <fenv.h>
#include <math.h>

#include "runtime/cpu/interpreter/float_format.h"

static const int host_modes[] = {[ROUND_NEAREST] = FE_TONEAREST,
                                 [ROUND_ZERO] = FE_TOWARDZERO,
                                 [ROUND_DOWN] = FE_DOWNWARD,
                                 [ROUND_UP] = FE_UPWARD};

// Checks every gap between two finite numbers of a 16-bit type; returns the first that is wrong.
static unsigned first_wrong_gap(PtxType type, unsigned infinity) {
    unsigned bits = 0;
    for (; bits + 1 < infinity; bits++) {
        double low = float_value(type, bits), high = float_value(type, bits + 1);
        double tie = (low + high) / 2;
        if (float_round(type, low, ROUND_UP) != bits ||
            float_round(type, tie, ROUND_NEAREST) != bits + (bits & 1) ||
            float_round(type, tie, ROUND_NEAREST_AWAY) != bits + 1 ||
            float_round(type, nextafter(tie, low), ROUND_NEAREST) != bits ||
            float_round(type, nextafter(tie, high), ROUND_NEAREST) != bits + 1 ||
            float_round(type, -nextafter(low, high), ROUND_DOWN) != (0x8000 | (bits + 1)) ||
            float_round(type, -nextafter(high, low), ROUND_ZERO) != (0x8000 | bits))
            break;
    }
    return bits;
}

Test(float_format, rounds_within_every_gap_between_halves) {
    cr_expect_eq(first_wrong_gap(PTX_F16, 0x7c00), 0x7bff);
    cr_expect_eq(first_wrong_gap(PTX_BF16, 0x7f80), 0x7f7f);
}

Test(float_format, narrows_a_float_as_it_does_the_same_double) {
    int wrong = 0;
    for (uint64_t tie = 0; tie <= UINT32_MAX; tie += 1 << 12) {
        for (int step = -1; step <= 1; step++) {
            float value = f32_value((uint32_t)tie + (uint32_t)step);
            wrong += f16_from_float(value) != f16_from_double(value);
            wrong += bf16_from_float(value) != bf16_from_double(value);
        }
    }
    cr_expect_eq(wrong, 0);
}

Test(float_format, knows_the_ends_of_the_halves) {
    cr_expect_eq(f16_to_float(1), 0x1p-24F);
    cr_expect_eq(f16_to_float(0xfbff), -65504);
    cr_expect_eq(f16_to_float(0xfc00), -INFINITY);
    cr_expect(isnan(f16_to_float(0x7c01)));
    cr_expect_eq(bf16_to_float(0x3fc0), 1.5F);
    cr_expect_eq(f16_from_double(65519.9), 0x7bff);
    cr_expect_eq(f16_from_double(65520), 0x7c00);
    cr_expect_eq(f16_from_double(-NAN), 0x7fff);
    cr_expect_eq(bf16_from_double(-0x1p-1074), 0x8000);
}

Test(float_format, rounds_doubles_and_integers_as_the_host_does_in_each_mode) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int wrong = 0;
    for (int i = 0; i < 100000; i++) {
        Rounding rounding = (Rounding)(i % 4);
        uint64_t bits = (uint64_t)g_rand_int(random) << 32;
        bits |= g_rand_int(random);
        volatile int64_t integer = (int64_t)bits >> g_rand_int_range(random, 0, 64);
        volatile double real = ldexp((double)integer, g_rand_int_range(random, -230, 130));
        fesetround(host_modes[rounding]);
        volatile float narrowed = (float)real;
        volatile double converted = (double)integer;
        fesetround(FE_TONEAREST);
        wrong += float_round(PTX_F32, real, rounding) != f32_bits(narrowed);
        wrong += float_round_integer(PTX_F64, integer < 0, (uint64_t)llabs(integer), rounding) !=
                 f64_bits(converted);
    }
    cr_expect_eq(wrong, 0);
}
