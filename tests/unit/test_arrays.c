// Arrays from declaration to preview, on a device whose memory the host can fill.
#include <criterion/criterion.h>
#include <math.h>
#include <setjmp.h>
#include <string.h>

#include "kernel/display/display.h"
#include "kernel/display/inventory_view.h"
#include "runtime/arrays/declare.h"
#include "runtime/arrays/preview/preview.h"
#include "runtime/base/variables.h"
#include "runtime/include/host/icuda/arrays_abi.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/json.h"
#include "runtime/worker/inventory.h"
#include "tests/unit/fake_device.h"
#include "tests/unit/fake_kernel.h"

#define SIZES(...)                                                                                 \
    .rank = G_N_ELEMENTS(((IcudaExtent[]){__VA_ARGS__})), .extents = (IcudaExtent[]) {             \
        __VA_ARGS__                                                                                \
    }
#define FLOATS(...) (&(IcudaArray){"x", floats, __VA_ARGS__})

static Error failure;
static char *shown;
static size_t copied_bytes;

static const char *float_name(void) {
    return "Pf";
}

static const IcudaElement floats = {float_name, 4, ICUDA_F32, 1};

static cudaError_t copy(void *to, const void *from, size_t bytes, cudaStream_t s G_GNUC_UNUSED) {
    memcpy(to, from, bytes);
    copied_bytes += bytes;
    return cudaSuccess;
}

static cudaError_t fill(void *to, int byte, size_t bytes, cudaStream_t stream G_GNUC_UNUSED) {
    memset(to, byte, bytes);
    return cudaSuccess;
}

static cudaError_t wait_for_stream(cudaStream_t stream G_GNUC_UNUSED) {
    return cudaSuccess;
}

static int device_count(void) {
    return 2;
}

static void keep_text(json_t *bundle) {
    g_free(shown);
    shown = g_strdup(json_get_string(json_object_get(bundle, "data"), "text/plain"));
    json_decref(bundle);
}

static bool serve(const Ask *ask, Answer *answer G_GNUC_UNUSED, Error *err) {
    if (ask->kind < ASK_SHOW_TEXT || ask->kind > ASK_SHOW_PREVIEW)
        return error_set(err, ERROR_UNSUPPORTED, "asked to %s",
                         ask->kind == ASK_COMPILE ? "compile" : "do more");
    keep_text(display_render(ask));
    return true;
}

static void fail(Error *err) {
    error_move(&failure, err);
}

static void set_up(void) {
    static Device device;
    fake_device_install();
    device = *device_get(NULL);
    device.count = device_count;
    device.copy = copy;
    device.fill = fill;
    device.stream_synchronize = wait_for_stream;
    device_use(&device);
    fake_kernel_install(serve);
    running_install((Runner){.fail = fail});
}

TestSuite(arrays, .init = set_up);

static unsigned live_count(void) {
    g_autoptr(GPtrArray) live = memory_list();
    return live->len;
}

static void expect_failure(ErrorKind kind, const char *text) {
    cr_assert_eq(failure.kind, kind, "wanted \"%s\"", text);
    cr_expect(strstr(failure.message, text), "got: %s", failure.message);
    error_clear(&failure);
}

static const void *preview(const void *address, int index_count, const IcudaIndex *indices) {
    IcudaPointee pointee = {"x", address, floats, 1, {0}, index_count, indices, 0};
    IcudaPart part = {0};
    cr_assert_neq(icuda_preview(&pointee, &part), ICUDA_NOT_AN_ARRAY);
    return part.address;
}

static void name_pointer(const char *name, float **storage) {
    variables_put((Variable){name, "float*", (uintptr_t)storage, sizeof *storage,
                             .element = variables_describe_element(&floats)});
}

static float *counting(char order, uint64_t rows, uint64_t columns) {
    g_autofree float *values = g_new(float, rows *columns);
    for (uint64_t i = 0; i < rows * columns; i++)
        values[i] = (float)i;
    return icuda_array_listed(FLOATS(order, SIZES({rows, 0}, {columns, 0})), values,
                              rows * columns);
}

Test(arrays, a_list_is_read_by_rows_and_stored_in_the_order_asked) {
    float *x = counting('F', 2, 3);
    cr_expect_arr_eq(x, ((float[]){0, 3, 1, 4, 2, 5}), 6 * sizeof *x);
    preview(x, 0, NULL);
    cr_expect_str_eq(shown, "x: float[2][3], column-major, 24 bytes on device 0\n"
                            "[[0, 1, 2],\n [3, 4, 5]]\nmin 0, max 5, mean 2.5, sum 15");
}

Test(arrays, bad_sizes_are_refused_and_allocate_nothing) {
    icuda_array_zeros(FLOATS('C', SIZES({-3, 0})));
    expect_failure(ERROR_USAGE, "-3 is negative");
    icuda_array_zeros(FLOATS('C', SIZES({2.5, 0})));
    expect_failure(ERROR_USAGE, "2.5 is not a whole number");
    icuda_array_zeros(FLOATS('C', SIZES({NAN, 0})));
    expect_failure(ERROR_USAGE, "NaN is not a whole number");
    icuda_array_zeros(FLOATS('C', SIZES({UINT64_MAX, 0})));
    expect_failure(ERROR_USAGE, "18446744073709551615 is too large");
    icuda_array_zeros(FLOATS('C', SIZES({1ULL << 32, 0}, {1ULL << 32, 0})));
    expect_failure(ERROR_USAGE, "overflows");
    icuda_array_zeros(FLOATS('C', SIZES({0, 1})));
    expect_failure(ERROR_USAGE, "needs its sizes");
    icuda_array_listed(FLOATS('C', SIZES({3, 0})), (float[]){1, 2}, 2);
    expect_failure(ERROR_USAGE, "3 elements, but its list has 2 values");
    icuda_array_zeros(FLOATS('C', SIZES({FAKE_DEVICE_BYTES, 0})));
    expect_failure(ERROR_OUT_OF_MEMORY, "16.0 GiB");
    cr_expect_eq(live_count(), 0);
}

Test(arrays, an_empty_array_previews) {
    preview(icuda_array_zeros(FLOATS('C', SIZES({0, 0}, {5, 0}))), 0, NULL);
    cr_expect_str_eq(shown, "x: float[0][5], 0 bytes on device 0\n[]");
}

static void abandon(void *back, void *data G_GNUC_UNUSED, const IcudaFillShape *s G_GNUC_UNUSED) {
    longjmp(*(jmp_buf *)back, 1);
}

Test(arrays, a_fill_that_is_cut_short_leaks_nothing) {
    static jmp_buf back;
    const float *whole = counting('C', 1, 1);
    if (!setjmp(back))
        icuda_array_filled(FLOATS('C', SIZES({8, 0})), abandon, &back);
    cr_assert_eq(live_count(), 2);
    declare_release_unfinished();
    cr_expect_eq(live_count(), 1);
    cr_expect(memory_find((uintptr_t)whole));
}

Test(arrays, a_preview_shows_corners_and_counts_what_is_not_finite) {
    float *x = counting('C', 30, 10);
    x[0] = NAN;
    x[299] = INFINITY;
    preview(x, 0, NULL);
    cr_expect_str_eq(shown, "x: float[30][10], 1.2 KiB on device 0\n"
                            "[[NaN,   1,   2, ...,   7,   8,   9],\n"
                            " [ 10,  11,  12, ...,  17,  18,  19],\n"
                            " [ 20,  21,  22, ...,  27,  28,  29],\n"
                            " ...,\n"
                            " [270, 271, 272, ..., 277, 278, 279],\n"
                            " [280, 281, 282, ..., 287, 288, 289],\n"
                            " [290, 291, 292, ..., 297, 298, inf]]\n"
                            "min 1, max 298, mean 149.5, sum 44551 of the finite values;\n"
                            "1 NaN at [0][0]; 1 infinite at [29][9]");
}

Test(arrays, a_large_array_is_left_to_the_device) {
    preview(icuda_array_zeros(FLOATS('C', SIZES({1 << 18, 0}))), 0, NULL);
    expect_failure(ERROR_UNSUPPORTED, "asked to compile");
    cr_expect_eq(copied_bytes, 0);
}

Test(arrays, indices_follow_the_shape) {
    float *x = counting('F', 4, 3);
    const float *element = preview(x, 2, (IcudaIndex[]){{.start = {-1, 0}}, {.start = {1, 0}}});
    cr_expect_eq(*element, 10);
    preview(x, 1, &(IcudaIndex){.start = {2, 0}});
    cr_expect(strstr(shown, "[6, 7, 8]"), "got: %s", shown);
    preview(x, 1, &(IcudaIndex){.start = {4, 0}});
    expect_failure(ERROR_USAGE, "index 4 is out of range for dimension 0 of float[4][3]");
}

Test(arrays, a_pitched_preview_leaves_out_the_padding) {
    ArrayLayout layout = {.rank = 2, .shape = {2, 8}, .element_size = 1};
    uint64_t address;
    cr_assert_not(memory_allocate(&(MemoryRequest){.size = 24, .pitch = 12, .layout = &layout},
                                  &address, &failure));
    memcpy((void *)address, (float[]){1, 2, 99, 3, 4, 99}, 24);
    preview((void *)address, 0, NULL);
    cr_expect(strstr(shown, "[[1, 2],\n [3, 4]]\nmin 1, max 4, mean 2.5"), "got: %s", shown);
}

Test(arrays, a_replaced_array_is_freed_and_says_so) {
    float *old = counting('C', 2, 2);
    icuda_array_retire(old, counting('C', 1, 1));
    preview(old, 0, NULL);
    cr_expect_str_eq(shown, "x: this memory, once float[2][2], was freed");
    float value;
    icuda_fetch(&value, old, sizeof value);
    expect_failure(ERROR_INVALID_ACCESS, "was freed");
}

// With no names, it frees the unnamed.
static bool free_arrays(const char *first, const char *second) {
    return inventory_free(
        &(Ask){ASK_FREE, .free = {{(const char *[]){first, second}, first ? 2 : 0}, !first}}, NULL,
        &failure);
}

Test(arrays, free_takes_all_that_it_names_or_nothing) {
    float *a = counting('C', 1, 1), *alias = a;
    counting('C', 1, 1);
    name_pointer("a", &a);
    name_pointer("alias", &alias);
    cr_expect_not(free_arrays("a", "nowhere"));
    expect_failure(ERROR_USAGE, "nowhere");
    cr_expect_eq(live_count(), 2);
    cr_expect(free_arrays(NULL, NULL));
    cr_expect(live_count() == 1 && memory_find((uintptr_t)a));
    cr_expect(free_arrays("a", "alias"));
    cr_expect_eq(live_count(), 0);
}

Test(arrays, the_list_types_plain_memory_by_its_pointer_and_shows_what_lost_its_name) {
    counting('C', 2, 3);
    uint64_t address;
    cr_assert_not(memory_allocate(&(MemoryRequest){.size = 40}, &address, &failure));
    float *p = (float *)address;
    name_pointer("p", &p);
    g_auto(Answer) answer = {0};
    inventory_arrays(NULL, &answer, &failure);
    keep_text(inventory_view_arrays(&answer.arrays));
    cr_expect(g_regex_match_simple("p +float +\\[10] +40 .*\n\\(unnamed, was x\\) +float +"
                                   "\\[2]\\[3] +24 ",
                                   shown, 0, 0),
              "got: %s", shown);
}
