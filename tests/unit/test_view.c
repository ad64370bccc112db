#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/arrays/preview/tiling.h"
#include "runtime/arrays/view.h"

#define AT(number) ((IcudaExtent){(number), 0})
#define NONE ((IcudaExtent){0, 1})

static const Element byte = {"char", 1, ICUDA_I8, 1, NULL};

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
        cr_assert(view_apply_indices("x", &rows[i].slice, 1, &view, &err));
        char picked[8] = "";
        for (uint64_t at = 0; at < view_count(&view); at++)
            picked[at] = (char)view_address(&view, at);
        cr_expect_str_eq(picked, rows[i].picked);
    }
}

Test(view, a_step_of_zero_is_refused) {
    View view = view_dense(0, byte, 1, (uint64_t[]){7}, false);
    Error err = {0};
    cr_expect_not(view_apply_indices("x", &(IcudaIndex){1, NONE, NONE, AT(0)}, 1, &view, &err));
    cr_expect_eq(err.kind, ERROR_USAGE);
    error_clear(&err);
}

static View random_view(GRand *random) {
    int rank = g_rand_int_range(random, 1, 5);
    uint64_t extents[ALLOCATION_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        extents[axis] =
            (uint64_t)g_rand_int_range(random, 1, (int[]){60000, 250, 40, 16}[rank - 1]);
    View view = view_dense(0, byte, rank, extents, g_rand_boolean(random));
    for (int axis = 0; axis < rank; axis++) {
        int step = g_rand_int_range(random, -2, 3);
        int64_t start = step < 0 ? (int64_t)extents[axis] - 1 : 0;
        if (step)
            view = view_slice(&view, axis, start, step, (extents[axis] - 1) / abs(step) + 1);
    }
    return view;
}

typedef struct {
    const View *view;
    unsigned cells, cell;
    uint8_t seen[1 << 16];
    int strays;
} Census;

static void note_number(Census *census, int8_t number, uint64_t position) {
    uint64_t length = census->view->extents[0];
    uint64_t row = position / (view_count(census->view) / length);
    census->seen[position]++;
    census->strays += number != *(int8_t *)view_address(census->view, position) ||
                      row * census->cells / length != census->cell;
}

static void note_row(void *census, TileRow row) {
    for (uint64_t i = 0; i < row.count; i++)
        note_number(census, (int8_t)row.first[(int64_t)i * row.stride_bytes],
                    row.position + i * row.position_step);
}

Test(view, tiles_hold_each_number_once_and_in_its_cell) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    static int8_t bytes[1 << 16];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (int8_t)g_rand_int(random);
    for (int round = 0; round < 200; round++) {
        View view = random_view(random);
        view.base += (uintptr_t)bytes;
        Census census = {.view = &view, .cells = (unsigned)MIN(view.extents[0], 1u + round % 7)};
        Cells cells = {{census.cells, 1, 1, 1}};
        Tiling tiling = tiling_for_blocks(&view, cells);
        for (unsigned tile = 0; tile < tiling.plan.tiles; tile++) {
            census.cell = tiling_cell(&tiling, tile, cells, 0);
            tiling_walk(&tiling, tile, note_row, &census);
        }
        for (uint64_t at = 0; at < view_count(&view); at++)
            census.strays += census.seen[at] != 1;
        cr_assert_eq(census.strays, 0, "round %d", round);
    }
}

Test(view, a_warp_reads_neighbours_in_either_order_past_32_bits) {
    for (int column_major = 0; column_major < 2; column_major++) {
        View view = view_dense(0, byte, 2, (uint64_t[]){1 << 17, 1 << 16}, column_major);
        Tiling tiling = tiling_for_blocks(&view, (Cells){{128, 128, 1, 1}});
        uint64_t count = 0;
        for (unsigned tile = 0; tile < tiling.plan.tiles; tile++)
            count += tiling_count(&tiling, tile);
        cr_expect_eq(count, 1ULL << 33);
        const IcudaAxis *axis = tiling.plan.axes;
        while (axis->stride_bytes != 1)
            axis++;
        cr_expect(axis->thread_step == 1 && axis->threads >= 32);
    }
}
