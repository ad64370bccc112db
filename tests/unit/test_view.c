#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/arrays/indices.h"
#include "runtime/arrays/reduction.h"

#define AT(number) ((IcudaExtent){(number), 0})
#define NONE ((IcudaExtent){0, 1})

static const Element byte = {"char", 1, ICUDA_I8, 1};

Test(view, slices_pick_what_pythons_do) {
    const struct {
        IcudaIndex slice;
        const char *picked;
    } rows[] = {
        {{1, AT(1), AT(4), NONE}, "bcd"},     {{1, NONE, NONE, AT(2)}, "aceg"},
        {{1, AT(-2), NONE, NONE}, "fg"},      {{1, NONE, NONE, AT(-1)}, "gfedcba"},
        {{1, AT(5), AT(1), AT(-3)}, "fc"},    {{1, AT(-99), AT(99), AT(1e19L)}, "a"},
        {{1, AT(99), AT(-99), AT(-6)}, "ga"}, {{1, AT(4), AT(2), NONE}, ""},
        {{1, AT(-99), NONE, AT(-1)}, ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        View view = view_dense('a', byte, 1, (uint64_t[]){7}, false);
        Error err = {0};
        cr_assert(indices_apply("x", &rows[i].slice, 1, &view, &err));
        char picked[8] = "";
        for (uint64_t at = 0; at < view_count(&view); at++)
            picked[at] = (char)view_address(&view, at);
        cr_expect_str_eq(picked, rows[i].picked);
    }
}

Test(view, a_step_of_zero_is_refused) {
    View view = view_dense(0, byte, 1, (uint64_t[]){7}, false);
    Error err = {0};
    cr_expect_not(indices_apply("x", &(IcudaIndex){1, NONE, NONE, AT(0)}, 1, &view, &err));
    cr_expect_eq(err.kind, ERROR_USAGE);
    error_clear(&err);
}

static View random_view(GRand *random) {
    int lanes = g_rand_int_range(random, 1, 5), rank = g_rand_int_range(random, 1, 5);
    uint64_t extents[ALLOCATION_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = (uint64_t)g_rand_int_range(random, 1, 5);
    Element element = {"charN", (uint64_t)lanes, ICUDA_I8, lanes};
    View view = view_dense(0, element, rank, extents, g_rand_boolean(random));
    for (int axis = 0; axis < rank; axis++) {
        int step = g_rand_int_range(random, -2, 3);
        int64_t start = step < 0 ? (int64_t)extents[axis] - 1 : 0;
        if (step)
            view = view_slice(&view, axis, start, step, (extents[axis] - 1) / abs(step) + 1);
    }
    return view;
}

Test(view, the_kernel_is_given_each_number_once_and_in_its_lane) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 500; round++) {
        View view = random_view(random);
        int expected[1024] = {0}, seen[1024] = {0}, lanes = view.element.lanes;
        for (uint64_t at = 0; at < view_count(&view); at++)
            for (int lane = 0; lane < lanes; lane++)
                expected[view_address(&view, at) + lane] = lane + 1;

        IcudaNumbers numbers = reduction_numbers(&view);
        for (uint64_t at = 0; at < numbers.count; at++) {
            uint64_t address = numbers.base, rest = at;
            for (int axis = 0; axis < numbers.rank; rest /= numbers.extents[axis++])
                address += rest % numbers.extents[axis] * numbers.stride_bytes[axis];
            seen[address] += (int)(at % lanes) + 1;
        }
        cr_assert_arr_eq(seen, expected, sizeof seen, "round %d", round);
    }
}

Test(view, a_dense_array_is_one_axis_to_the_kernel) {
    Element element = {"float3", 12, ICUDA_F32, 3};
    View view = view_dense(0, element, 3, (uint64_t[]){1 << 20, 1, 1 << 13}, true);
    IcudaNumbers numbers = reduction_numbers(&view);
    cr_expect_eq(numbers.rank, 1);
    cr_expect_eq(numbers.count, 3ULL << 33);
}
