#include "kernel/display/findings.h"
#include "kernel/source/cell/lexer.h"
#include "kernel/source/cell/spelled_arrays.h"
#include <criterion/criterion.h>

static void expect_overrun(const char *source, int line, const char *name, uint64_t bytes,
                           const char *expected) {
    NamedArray array = {.qualifier = "", .bytes = bytes};
    g_strlcpy(array.name, name, sizeof array.name);
    cr_assert(spelled_arrays_apply(source, line, &array), "%s", source);
    Finding finding = {FINDING_UNCHECKED_ACCESS,
                       {SPOT_OUTSIDE_OR_MISALIGNED, array, (int64_t)bytes, .bytes = 1},
                       .text = ""};
    Error err = {0};
    findings_word(&(FindingReport){.findings = {&finding, 1}}, &err);
    cr_expect(g_str_has_prefix(err.message + 1, expected), "%s", err.message);
    error_clear(&err);
}

Test(spelled_arrays, give_rows_and_columns_through_macros_and_constants) {
    expect_overrun("#define T 4\nconst int PAD = 1;\n__shared__ float a[T][T], b[T][T + PAD];", 3,
                   "b", 80, "b[4][0], 1 element past the end of float b[4][5]");
}

Test(spelled_arrays, work_out_the_size_of_a_struct_or_an_unknown_extent) {
    expect_overrun("{ __shared__ Pair p[3]; }", 1, "p", 36,
                   "p[3], 1 element past the end of Pair p[3]");
    expect_overrun("extern __shared__ float4 v[];", 1, "v", 64,
                   "v[4], 1 element past the end of float4 v[4]");
}

Test(spelled_arrays, name_the_local_array_that_fits) {
    expect_overrun("int big[50], small[5];\nout[0] = big[i] + small[j];", 2, "", 20,
                   "small[5], 1 element past the end of int small[5]");
}

Test(spelled_arrays, refuse_to_guess) {
    NamedArray array = {.bytes = 20};
    cr_expect_not(spelled_arrays_apply("int a[5], b[5];\nx = a[i] + b[j];", 2, &array));
    cr_expect_not(spelled_arrays_apply("int a[6];\nreturn a[5];", 2, &array));
    cr_expect_str_empty(array.name);
}

Test(spelled_arrays, name_the_pointers_that_lines_allocate) {
    g_autoptr(Strings) strings = strings_new();
    g_autoptr(Tokens) tokens =
        lex_source(strings, "f",
                   "CHECK(cudaMalloc((void **)&a, n)); cudaMallocManaged<float>(&s->b.c, n); // "
                   "cudaMalloc(&z, 1)\n"
                   "cudaHostAlloc(reinterpret_cast<void **>(&(d)), n, 0); cudaMalloc(&e[1], n); "
                   "cudaMalloc(p, n);\n"
                   "if (x) cudaMalloc(&f, n); else cudaMalloc(&g, n);\n");
    json_auto_t *found = json_object();
    spelled_arrays_list_allocations(tokens_span(tokens), found);
    json_auto_t *expected = json_pack("{s:[s, s], s:[s, n, n]}", "f:1", "a", "s->b.c", "f:2", "d");
    cr_expect(json_equal(found, expected));
}
