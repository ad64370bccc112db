#include <criterion/criterion.h>

#include "kernel/source/cell/slips.h"
#include "kernel/source/cell/spelling.h"
#include "tests/unit/notebook_text.h"

// A cell, and a part of its one warning; NULL if it must have none.
typedef struct {
    const char *cell, *warning;
} Case;

static void expect_all(const char *earlier, const Case *cases, size_t count) {
    g_autoptr(Scope) notebook = scope_new(NULL);
    notebook_text_run(notebook, earlier);
    for (const Case *each = cases; each < cases + count; each++) {
        g_autoptr(Scope) staged = NULL;
        g_autoptr(Cell) cell = notebook_text_read(notebook, each->cell, &staged);
        cr_assert_not_null(cell, "refused: %s", each->cell);
        g_autofree char *slips = slips_find(staged, cell);
        if (each->warning)
            cr_expect(strstr(slips, each->warning) &&
                          strstr(slips, "warning: ") == g_strrstr(slips, "warning: "),
                      "%s\ngave: %s", each->cell, slips);
        else
            cr_expect_str_empty(slips, "%s\ngave: %s", each->cell, slips);
    }
}

Test(slips, parentheses_for_dim3) {
    static const Case cases[] = {
        {"k<<<(2, 3), 4, 0, s>>>();", "launches <<<3, 4>>>"},
        {"k<float, 2><<<1, (ceil(n / 4.), 2, 1)>>>();", "write <<<1, dim3(ceil(n / 4.), 2, 1)>>>"},
        {"dim3 g = (2, 3);", "(2, 3) is just 3"},
        {"void f() { dim3 a(1), b((4, 4)); }", "write dim3(4, 4)"},
        {"grid = (5, 6);", "write dim3(5, 6)"},
        {"k<<<dim3((2, 2)), 1>>>();", "write dim3(2, 2)"},
        {"k<<<dim3(2, 2), {4, 4}>>>((1, 2));", NULL},
        {"k<<<(max(a, b)), (Size<1, 2>::value)>>>();", NULL},
        {"k<<<(i++, 4), 1>>>();", NULL},
        {"dim3 g((n + 1) / 2, (m + 1) / 2);", NULL},
    };
    expect_all("dim3 grid;", cases, G_N_ELEMENTS(cases));
}

Test(slips, the_size_of_a_pointer) {
    static const Case cases[] = {
        {"cudaMemset(y, 0, sizeof y);", "sizeof y is the size of a pointer"},
        {"cudaMemset(wide, 0, sizeof(wide));", "times sizeof(double)"},
        {"CHECK(cudaMalloc((void **)&p, 9 * sizeof(p)));", "sizeof(p)"},
        {"cudaMalloc(&p, 9 * sizeof(float *));", "sizeof(float *)"},
        {"void f(float h[9]) { cudaMemcpy(y, h, sizeof(h), kind); }", "sizeof(h)"},
        {"void f(float *h) { size_t size = sizeof(h); cudaMemcpy(y, h, size, kind); }",
         "sizeof(h)"},
        {"cudaMemset(wide, 0, 4 * sizeof(wide));", NULL},
        {"cudaMemset(y, 0, sizeof(*y) + sizeof y[0] + sizeof(y[0]) + sizeof *y);", NULL},
        {"void f() { float y[4]; cudaMemcpy(p, y, sizeof(y), kind); }", NULL},
        {"cudaMemcpy(table, &p, sizeof(p), kind);", NULL},
        {"cudaMemcpy(&holder->data, &p, sizeof(float *), kind);", NULL},
        {"cudaMalloc(&table, 4 * sizeof(p));", NULL},
        {"cudaMemcpyToSymbol(on_device, &p, sizeof(p));", NULL},
        {"typedef float *Row; Row *rows; cudaMalloc(&rows, 4 * sizeof(rows));", NULL},
        {"typedef float Row[4]; Row r; cudaMemcpy(y, r, sizeof(r), kind);", NULL},
        {"struct S { void f() { cudaMemcpy(p, y, sizeof(y), kind); } float y[4]; };", NULL},
    };
    expect_all("%array float y[64]\n%array double wide[4]\nfloat *p, **table;\n"
               "__device__ float *on_device;",
               cases, G_N_ELEMENTS(cases));
}

Test(slips, a_size_in_elements) {
    static const Case cases[] = {
        {"float h[N]; cudaMemcpy(d, h, N, kind);", "write N * sizeof(float)"},
        {"%array int a[n][N]\ncudaMemset(a, 0, n * N);", "write n * N * sizeof(int)"},
        {"cudaMalloc(&d, n + 1); cudaMemset(d, 0, sizeof(float) * (n + 1));", "write (n + 1) *"},
        {"size_t size = n * sizeof(float); cudaMalloc(&d, size); cudaMemset(d, 0, n);",
         "cudaMemset"},
        {"float *h; h = (float *)malloc(n * sizeof(float)); cudaMemcpy(d, h, n, kind);", "bytes"},
        {"float *h = new float[n]; cudaMemcpy(h, d, n, kind);", "bytes"},
        {"std::vector<float> v(n); cudaMemcpy(d, v.data(), v.size(), kind);", "v.size() *"},
        {"cudaMalloc(&d, n); cudaMemset(d, 0, n);", NULL},
        {"char text[N]; cudaMemcpy(d, text, N, kind);", NULL},
        {"float h[4]; cudaMemcpy(h, d, 4, kind);", NULL},
        {"int size = n * sizeof(float); float *h = new float[size]; cudaMemcpy(d, h, size, kind);",
         NULL},
        {"float *h = new float[n]; n *= sizeof(float); cudaMemcpy(d, h, n, kind);", NULL},
        {"void f(int n) { cudaMalloc(&d, n * sizeof(float)); } void g(int n) { cudaMemset(d, 0, "
         "n); }",
         NULL},
    };
    expect_all("#define N 100\nint n = 50; float *d;", cases, G_N_ELEMENTS(cases));
}

Test(slips, a_value_for_a_byte) {
    static const Case cases[] = {
        {"cudaMemset(y, 1, size);", "each byte"},
        {"cudaMemsetAsync(unknown, 1e3, size);", "will not be 1e3"},
        {"cudaMemset(y, -INFINITY, size);", "each byte"},
        {"cudaMemset(y, 0x7fffffff, size);", "each byte"},
        {"#define FAR 9999\ncudaMemset(y, FAR, size);", "will not be FAR"},
        {"void f(float v) { cudaMemset(y, v, size); }", "will not be v"},
        {"cudaMemset(y, 0, size); cudaMemset(y, 0.0f, size); cudaMemset(y, -1, size);", NULL},
        {"cudaMemset(y, 0xfe, size); cudaMemset(y, 0x3f3f3f3f, size); cudaMemset(y, 255, size);",
         NULL},
        {"cudaMemset(flags, 1, size); cudaMemset(unknown, 1, size); cudaMemset(y, 1, 1);", NULL},
        {"void f(int byte) { float zero = 0; cudaMemset(y, byte, 4); cudaMemset(y, zero, 4); }",
         NULL},
    };
    expect_all("float *y; unsigned char *flags;", cases, G_N_ELEMENTS(cases));
}

Test(slips, an_object_with_virtual_functions) {
    static const Case cases[] = {
        {"Square s; k<<<1, 1>>>(1, s);", "s comes from the host"},
        {"struct Scene { Square s; }; Scene all; k<<<1, 1>>>(all);", "construct the Scene"},
        {"Square s, *d; cudaMemcpy(d, &s, sizeof s, cudaMemcpyHostToDevice);", "s comes from"},
        {"Shape **made; Square *room; k<<<1, 1>>>(made, room);", NULL},
        {"struct Scene { Shape *s; }; Scene all; k<<<1, 1>>>(all);", NULL},
        {"struct Log { virtual void print(); int n; }; Log log; k<<<1, 1>>>(log);", NULL},
    };
    expect_all("struct Shape { __device__ virtual int sides(); }; struct Square : public Shape {};",
               cases, G_N_ELEMENTS(cases));
}

Test(slips, an_accumulator_that_is_never_set) {
    static const Case cases[] = {
        {"__global__ void k() { float a, b = 0; for (;;) a += b; }", "a is never set"},
        {"__device__ void f() { int most; while (go) { most = max(most, x); } }", "most is never"},
        {"__global__ void k() { float t[4]; for (;;) for (;;) t[i] += 1; }", "such as = {}"},
        {"struct S { __device__ void f() { float3 v; do v.x += 1; while (go); } };", "v is never"},
        {"__global__ void k() { float s; s = 0; for (;;) s += 1; }", NULL},
        {"__global__ void k() { float s; clear(s); for (;;) s += 1; }", NULL},
        {"__global__ void k() { float s; for (;;) if (i) s += 1; else s = 1; }", NULL},
        {"__global__ void k() { float s; for (;;) s = i ? s + 1 : 0; }", NULL},
        {"__global__ void k() { float t[4]; for (;;) t[i] = t[i - 1]; }", NULL},
        {"__global__ void k() { float s; CLEAR; for (;;) s += 1; }", NULL},
        {"__global__ void k() { float s; { float s = 0; for (;;) s += 1; } }", NULL},
        {"__global__ void k(int n) { __shared__ int s; Sum t; for (;;) { s++; n++; t += 1; } }",
         NULL},
        {"struct S { float s; __device__ void f() { for (;;) s += 1; } };", NULL},
    };
    expect_all("#define CLEAR s = 0", cases, G_N_ELEMENTS(cases));
}

Test(slips, any_cell_that_can_be_read_gives_whole_warnings) {
    static const char *const frames[] = {"cudaMemcpy(%s, %s, %s, kind);",
                                         "cudaMemset(%s, %s, sizeof %s);", "k<<<%s, %s>>>(%s);",
                                         "__device__ void f(%s) { int a; for (%s) a += %s; }"};
    GRand *random = g_rand_new_with_seed(1);
    g_autoptr(Scope) notebook = scope_new(NULL);
    notebook_text_run(notebook, "float *a, b[4];");
    for (size_t i = 0; i < 20000; i++) {
        g_autofree char *x = notebook_text_jumble(random), *y = notebook_text_jumble(random);
        g_autofree char *text = g_strdup_printf(frames[i % G_N_ELEMENTS(frames)], "a", x, y);
        g_autoptr(Scope) staged = NULL;
        g_autoptr(Cell) cell = notebook_text_read(notebook, text, &staged);
        g_autofree char *slips = cell ? slips_find(staged, cell) : g_strdup("");
        cr_assert(!*slips || g_str_has_prefix(slips, "In[1]:"), "%s\ngave: %s", text, slips);
    }
    g_rand_free(random);
}

Test(spelling, allows_more_edits_in_a_longer_name) {
    g_autoptr(Mentions) built_ins = spelling_list_built_ins((const char *const[]){NULL});
    const GPtrArray *names = built_ins->names;
    cr_expect_str_eq(spelling_find_nearest(names, "thraedIdx"), "threadIdx");
    cr_expect_str_eq(spelling_find_nearest(names, "threadIndex"), "threadIdx");
    cr_expect_str_eq(spelling_find_nearest(names, "block_dim"), "blockDim");
    cr_expect_str_eq(spelling_find_nearest(names, "__inline"), "__inline");
    cr_expect_null(spelling_find_nearest(names, "blockSize"));
    cr_expect_null(spelling_find_nearest(names, "fir"));
    cr_expect_null(spelling_find_nearest(names, "shared"));
}
