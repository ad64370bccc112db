#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/arrays/scalars.h"

static char *text_of(IcudaScalar scalar, const void *bytes) {
    GString *text = g_string_new(NULL);
    scalar_append_lanes(text, scalar, 1, bytes);
    return g_string_free(text, false);
}

Test(scalars, print_with_the_fewest_digits) {
    const struct {
        IcudaScalar scalar;
        const void *bytes;
        const char *text;
    } rows[] = {
        {ICUDA_F32, &(float){0.1f}, "0.1"},
        {ICUDA_F32, &(float){16777216}, "16777216"},
        {ICUDA_F32, &(float){1e20f}, "1e+20"},
        {ICUDA_F32, &(float){-0.0f}, "-0"},
        {ICUDA_F32, &(float){NAN}, "NaN"},
        {ICUDA_F64, &(double){0.1 + 0.2}, "0.30000000000000004"},
        {ICUDA_F64, &(double){1000}, "1000"},
        {ICUDA_F64, &(double){5e-324}, "5e-324"},
        {ICUDA_F64, &(double){-INFINITY}, "-inf"},
        {ICUDA_F16, &(uint16_t){0x2e66}, "0.1"},
        {ICUDA_F16, &(uint16_t){0x7bff}, "65504"},
        {ICUDA_F16, &(uint16_t){0x8001}, "-6e-08"},
        {ICUDA_BF16, &(uint16_t){0x4049}, "3.14"},
        {ICUDA_I8, &(int8_t){-128}, "-128"},
        {ICUDA_I64, &(int64_t){INT64_MIN}, "-9223372036854775808"},
        {ICUDA_U64, &(uint64_t){UINT64_MAX}, "18446744073709551615"},
        {ICUDA_BOOL, &(uint8_t){2}, "true"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text = text_of(rows[i].scalar, rows[i].bytes);
        cr_expect_str_eq(text, rows[i].text);
    }
}

Test(scalars, any_float_or_double_reads_back) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 2000; i++) {
        uint32_t bits[] = {g_rand_int(random), g_rand_int(random)};
        float narrow;
        double wide;
        memcpy(&narrow, bits, sizeof narrow);
        memcpy(&wide, bits, sizeof wide);
        g_autofree char *narrow_text = text_of(ICUDA_F32, &narrow);
        g_autofree char *wide_text = text_of(ICUDA_F64, &wide);
        cr_assert(isnan(narrow) || strtof(narrow_text, NULL) == narrow, "%s", narrow_text);
        cr_assert(isnan(wide) || strtod(wide_text, NULL) == wide, "%s", wide_text);
    }
}

Test(scalars, a_mean_shows_no_digit_that_is_not_its_own) {
    const struct {
        IcudaScalar scalar;
        long double mean;
        const char *text;
    } rows[] = {
        {ICUDA_I32, 499999.5L, "499999.5"},  {ICUDA_I64, 123456789012345, "123456789012345"},
        {ICUDA_F32, 1.0L / 3, "0.33333334"}, {ICUDA_F32, 123456789, "123456789"},
        {ICUDA_F64, 0.1L + 1e-15L, "0.1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        scalar_append_mean(text, rows[i].scalar, rows[i].mean);
        cr_expect_str_eq(text->str, rows[i].text);
    }
}
