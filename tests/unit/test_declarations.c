#include <criterion/criterion.h>

#include "runtime/check/declarations.h"

static void expect_overrun(const char *source, int line, const char *name, uint64_t bytes,
                           const char *expected) {
    NamedArray array = {.qualifier = "", .bytes = bytes};
    g_strlcpy(array.name, name, sizeof array.name);
    cr_assert(declarations_apply(source, line, &array), "%s", source);
    g_autofree char *text = wording_overrun(&array, (int64_t)bytes, 1);
    cr_expect(g_str_has_prefix(text, expected), "%s", text);
}

Test(declarations, give_rows_and_columns_through_macros_and_constants) {
    expect_overrun("#define T 4\nconst int PAD = 1;\n__shared__ float a[T][T], b[T][T + PAD];", 3,
                   "b", 80, "b[4][0], 1 element past the end of float b[4][5]");
}

Test(declarations, work_out_the_size_of_a_struct_or_an_unknown_extent) {
    expect_overrun("{ __shared__ Pair p[3]; }", 1, "p", 36,
                   "p[3], 1 element past the end of Pair p[3]");
    expect_overrun("extern __shared__ float4 v[];", 1, "v", 64,
                   "v[4], 1 element past the end of float4 v[4]");
}

Test(declarations, name_the_local_array_that_fits) {
    expect_overrun("int big[50], small[5];\nout[0] = big[i] + small[j];", 2, "", 20,
                   "small[5], 1 element past the end of int small[5]");
}

Test(declarations, refuse_to_guess) {
    NamedArray array = {.bytes = 20};
    cr_expect_not(declarations_apply("int a[5], b[5];\nx = a[i] + b[j];", 2, &array));
    cr_expect_not(declarations_apply("int a[6];\nreturn a[5];", 2, &array));
    cr_expect_str_empty(array.name);
}
