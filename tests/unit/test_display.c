#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "kernel/display/bundle.h"
#include "kernel/display/display.h"
#include "kernel/display/inventory_view.h"
#include "kernel/display/launches.h"
#include "kernel/display/table.h"
#include "runtime/shared/json.h"

#define LOOKED_FOR                                                                                 \
    "Looked for bad addresses and failed asserts, and in a sample of blocks for races, unwritten " \
    "memory and missed barriers (%%check takes all)."

static json_t *input, *bundle;

static void tear_down(void) {
    json_decref(input);
    json_decref(bundle);
}

TestSuite(display, .fini = tear_down);

// Reads JSON that has ' for ".
static const json_t *parse(const char *text) {
    g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
    cr_assert(input = json_loads(json, 0, NULL));
    return input;
}

static const char *shown(const char *mime) {
    return json_get_string(json_object_get(bundle, "data"), mime);
}

Test(display, columns_line_up_whatever_their_script) {
    Table *table = table_new((const char *[]){"name", ">n", NULL});
    table_cell(table, "é");
    table_cell(table, "100");
    table_cell(table, "数数数");
    table_cell(table, "1");
    bundle = table_finish(table);
    cr_expect_str_eq(shown("text/plain"), "name      n\né       100\n数数数    1");
}

Test(display, text_stays_text_in_html) {
    Table *table = table_new((const char *[]){"a<b", NULL});
    table_cell(table, "<script>&\xff");
    table_note(table, "<img>");
    bundle = table_finish(table);
    cr_expect(strstr(shown("text/html"), "a&lt;b"));
    cr_expect(strstr(shown("text/html"), "&lt;script&gt;&amp;\xef\xbf\xbd"));
    cr_expect(strstr(shown("text/html"), "&lt;img&gt;"));
}

Test(display, the_timing_table_reads_like_the_launch) {
    LaunchRow row = {"k", 3, 2, .grid = {4, 2, 1}, .block = {256, 1, 1}, .median_us = 1250};
    bundle = launches_render(&(LaunchTable){.launches = {&row, 1}}, -1, "%%check");
    cr_expect_str_eq(shown("text/plain"), "kernel  launches    grid  block  median time\n"
                                          "k              3  (4, 2)    256      1.25 ms\n"
                                          "Checked: 2 of 3 launches. " LOOKED_FOR);
}

Test(display, the_timing_table_says_once_where_a_check_fell_short) {
    LaunchRow rows[] = {{"k", 1, 1, .gap = "tex is not checked"},
                        {"k", 1, 1, .gap = "tex is not checked"},
                        {"m", 1, 1, .timed_with_checks = true}};
    bundle = launches_render(&(LaunchTable){.launches = {rows, 3}}, -1, "%%check");
    cr_expect(g_str_has_suffix(
        shown("text/plain"),
        "Checked: 3 of 3 launches. " LOOKED_FOR "\n"
        "The check of k was partial: tex is not checked.\n"
        "The time of m includes the checks of nodes whose addresses depend on other nodes."));
}

Test(display, a_long_timing_table_shows_the_slowest_and_keeps_all_in_its_metadata) {
    LaunchRow rows[50];
    char names[50][16];
    for (int i = 0; i < 50; i++) {
        snprintf(names[i], sizeof names[i], "k%d_", i);
        rows[i] = (LaunchRow){names[i], 1, .median_us = i};
    }
    bundle = launches_render(&(LaunchTable){.launches = {rows, 50}}, -1, "%%check");
    cr_expect(strstr(shown("text/plain"), "k49_"));
    cr_expect_not(strstr(shown("text/plain"), "k41_"));
    cr_expect(
        strstr(shown("text/plain"), "42 more rows that took less: 42 launches, about 861.0 µs"));
    const json_t *ours = json_object_get(json_object_get(bundle, "metadata"), "icuda");
    for (size_t i = 0; i < 50; i++) {
        const json_t *row = json_array_get(json_object_get(ours, "launches"), i);
        cr_expect_str_eq(json_get_string(row, "kernel"), names[i]);
        cr_expect_eq(json_get_number(row, "median_us"), i);
    }
}

Test(display, each_of_the_users_kernels_gets_a_line) {
    bundle =
        inventory_view_kernels(parse("[{'symbol': '_Z4fillIiEvPT_', 'registers': 8},"
                                     "{'symbol': '__icuda_fill_3', 'registers': 9},"
                                     "{'symbol': 'big', 'registers': 255, 'shared_bytes': 1024,"
                                     "'spill_bytes': 40}]"));
    cr_expect_str_eq(shown("text/plain"),
                     "fill<int>: 8 registers, 0 bytes of shared memory, no spills\n"
                     "big: 255 registers, 1024 bytes of shared memory, 40 bytes of spills");
}

Test(display, our_own_kernels_show_nothing) {
    cr_expect_null(inventory_view_kernels(parse("[{'symbol': '__icuda_fill_3'}]")));
}

Test(display, a_preview_names_members_and_where_the_first_nan_is) {
    LaneFigures lanes[] = {{".a", "1", "1", "1", "1", .infinities = 1, .first_infinity = {0, 1}},
                           {".b", .nans = 2}};
    Preview preview = {"p",
                       "P",
                       8,
                       16,
                       2,
                       {1, 2},
                       -1,
                       .values = (json_t *)parse("[['{1, NaN}', '{inf, NaN}']]"),
                       .lanes = {lanes, 2},
                       .lanes_left_out = 1};
    bundle = display_render(&(Ask){ASK_SHOW_PREVIEW, .show.previews = {&preview, 1}});
    cr_expect_str_eq(shown("text/plain"),
                     "p: P[1][2], 16 bytes on the host\n"
                     "[[  {1, NaN}, {inf, NaN}]]\n"
                     ".a: min 1, max 1, mean 1, sum 1 of the finite values; 1 infinite at [0][1]\n"
                     ".b: no finite values; 2 NaN, the first at [0][0]\n"
                     "... and 1 more member");
}

Test(display, a_picture_that_lacks_its_cells_is_left_out) {
    Bytes few = {"abc", 3};
    Preview preview = {
        "x", "",
        .picture = {"heat", .rows = 9, .columns = 9, .low = few, .high = few, .flags = few}};
    bundle = display_render(&(Ask){ASK_SHOW_PREVIEW, .show.previews = {&preview, 1}});
    cr_expect_null(bundle_take_pictures(bundle));
    cr_expect(g_str_has_prefix(shown("text/plain"), "x: "));
}
