#include <criterion/criterion.h>
#include <float.h>
#include <glib.h>
#include <math.h>
#include <png.h>
#include <string.h>

#include "kernel/display/bundle.h"
#include "kernel/display/canvas.h"
#include "kernel/display/chart.h"
#include "runtime/shared/json.h"

enum { SIDE = 512, CELLS = SIDE * SIDE };

static const PlotStyle compact = {.compact = true}, full = {"x", "y", false};
static double values[CELLS], places[SIDE];
static uint8_t marks[CELLS], bytes[4 * CELLS];
static Canvas *canvas;

static void tear_down(void) {
    g_clear_pointer(&canvas, canvas_free);
}

TestSuite(plot, .fini = tear_down);

// Takes `drawn`, and keeps what a client would decode from its PNG.
static void look_at(Canvas *drawn) {
    g_autofree char *text = canvas_png(drawn);
    canvas_free(drawn);
    cr_assert(text);
    size_t size;
    g_autofree uint8_t *png = g_base64_decode(text, &size);
    png_image image = {.version = PNG_IMAGE_VERSION};
    cr_assert(png_image_begin_read_from_memory(&image, png, size));
    image.format = PNG_FORMAT_RGBA;
    tear_down();
    canvas = canvas_new((int)image.width / CANVAS_SCALE, (int)image.height / CANVAS_SCALE);
    cr_assert(png_image_finish_read(&image, NULL, canvas->dots, 0, NULL));
    for (size_t i = 0; i < canvas_dot_count(canvas); i++)
        canvas->dots[i] = GUINT32_FROM_BE(canvas->dots[i]);
}

static int count_of(Colour colour) {
    int count = 0;
    for (int i = 0; i < canvas->width * canvas->height; i++)
        count += canvas_at(canvas, i % canvas->width, i / canvas->width) == colour;
    return count;
}

static void expect_labels(Axis axis, const char *expected) {
    g_autoptr(GString) labels = g_string_new(NULL);
    for (int i = 0; i < axis.count; i++)
        g_string_append_printf(labels, "%s%s", i ? " " : "", axis.ticks[i].label);
    cr_expect_str_eq(labels->str, expected);
}

static void expect_ticks(double low, double high, bool whole, const char *expected) {
    expect_labels(axis_over((Range){low, high}, 4, whole), expected);
}

Test(plot, ticks_of_a_log_axis_are_powers_unless_it_is_narrow) {
    expect_labels(axis_log_over((Range){0.1, 1000}, 8, false), "0.1 1 10 100 1000");
    expect_labels(axis_log_over((Range){1, 60}, 8, false), "1 2 5 10 20 50");
    expect_labels(axis_log_over((Range){1e-9, 1e9}, 4, false), "1e-5 1e0 1e5");
    expect_labels(axis_log_over((Range){4096, 32768}, 8, true), "4096 8192 16Ki 32Ki");
    expect_labels(axis_log_over((Range){11, 14}, 4, false), "11 12 13 14");
}

Test(plot, a_translucent_colour_lets_the_ground_show) {
    canvas = canvas_new(2, 1);
    canvas_fill(canvas, (Box){0, 0, 1, 1}, 0xff0000ff);
    canvas_blend(canvas, (Box){-5, -5, 20, 20}, 0x0000ff33);
    cr_expect_eq(canvas_at(canvas, 0, 0), 0xcc0033ff);
    cr_expect_eq(canvas_at(canvas, 1, 0), 0x0000ff33);
}

Test(plot, long_names_wrap_in_the_legend_and_all_are_there) {
    PlotCurve curves[CHART_SERIES];
    for (size_t i = 0; i < CHART_SERIES; i++)
        curves[i] = (PlotCurve){.name = "TILE=32 UNROLL=4 ROWS=8"};
    look_at(plot_curves(&full, &(PlotCurves){curves, CHART_SERIES, .log_x = true, .log_y = true}));
    cr_expect_lt(canvas->width, 700);
    for (size_t i = 0; i < CHART_SERIES; i++)
        cr_expect_eq(count_of(chart_series_colour(i)), FONT_HEIGHT * FONT_HEIGHT);
}

Test(plot, labelled_bars_are_as_long_as_their_values) {
    g_autofree char *endless = g_strnfill(5000, '\xff');
    PlotBar bars[] = {{"a", 3, "3", 0}, {endless, -1, endless, 1}, {"c", NAN, NULL, 2}};
    look_at(plot_labelled_bars(&full, bars, 3));
    cr_expect_float_eq((double)count_of(chart_series_colour(0)) / count_of(chart_series_colour(1)),
                       3, 0.05);
    cr_expect_eq(count_of(chart_series_colour(2)), 0);
    cr_expect_lt(canvas->width, 1100);
}

Test(plot, ticks_are_round_and_tell_each_other_apart) {
    expect_ticks(0, 1999, false, "0 500 1000 1500");
    expect_ticks(-0.31, 0.42, false, "-0.2 0 0.2 0.4");
    expect_ticks(1000.001, 1000.004, false, "1000.001 1000.002 1000.003 1000.004");
    expect_ticks(0, 2e9, false, "0 5e8 1.0e9 1.5e9 2.0e9");
    expect_ticks(-0.5, 1.5, true, "0 1");
    expect_ticks(4, 4, false, "2 3 4 5 6");
    expect_ticks(-DBL_MAX, DBL_MAX, false, "-1e308 0 1e308");
}

Test(plot, every_printable_character_has_a_shape_of_its_own) {
    g_autoptr(GHashTable) shapes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int code = ' '; code <= '~'; code++) {
        char c = (char)code;
        Canvas *glyph = canvas_new(16, 16);
        font_draw(glyph, 1, 1, (char[]){c, 0}, CHART_INK);
        cr_expect(g_hash_table_add(shapes, canvas_png(glyph)), "%c", c);
        canvas_free(glyph);
    }
}

Test(plot, a_line_shows_one_outlier_and_one_nan) {
    static double high[SIDE];
    for (int i = 0; i < SIDE; i++)
        places[i] = i;
    high[301] = 1e30;
    marks[77] = PLOT_NAN;
    look_at(plot_lines(&compact, &(PlotSeries){NULL, SIDE, places, values, high, marks}, 1));

    int tallest = 0;
    for (int x = 0; x < canvas->width; x++) {
        int height = 0;
        for (int y = 0; y < canvas->height; y++) {
            Colour pixel = canvas_at(canvas, x, y);
            height += (pixel & 0xff) == 0xff && (pixel >> 8 & 0xff) > 2 * (pixel >> 24);
        }
        tallest = MAX(tallest, height);
    }
    cr_expect_gt(tallest, canvas->height / 2);
    cr_expect_gt(count_of(chart_mark_colour(PLOT_NAN)), FONT_HEIGHT * FONT_HEIGHT);
    cr_expect_eq(canvas_at(canvas, 0, 0), 0, "the ground is transparent");
}

Test(plot, a_map_with_more_cells_than_pixels_keeps_one_infinity) {
    marks[SIDE * 101 + 203] = PLOT_POSITIVE_INFINITY;
    PlotMap map = {.grid = {SIDE, SIDE, SIDE, SIDE}, .values = values, .marks = marks};
    look_at(plot_map(&compact, &map));
    cr_expect_gt(count_of(chart_mark_colour(PLOT_POSITIVE_INFINITY)),
                 FONT_HEIGHT * FONT_HEIGHT + 20);
}

Test(plot, a_map_of_percentages_has_100_at_the_top_of_its_scale) {
    const Colour top = 0xfae625ff;
    PlotMap map = {.grid = {1, 1, 1, 1}, .values = (double[]){100}, .scale_top = 100};
    look_at(plot_map(&compact, &map));
    cr_expect_geq(count_of(top), 400);
    map.values = (double[]){40};
    look_at(plot_map(&compact, &map));
    cr_expect_lt(count_of(top), 100);
}

Test(plot, a_tiny_image_has_big_cells_in_its_own_colours) {
    look_at(plot_image(&compact, &(PlotGrid){1, 2, 1, 2}, (uint8_t[]){200, 1, 2, 3, 4, 250}, 3));
    cr_expect_geq(count_of(0xc80102ff), 400);
    cr_expect_eq(count_of(0x0304faff), count_of(0xc80102ff));
}

Test(plot, a_bar_of_one_shows_beside_a_bar_of_millions) {
    double heights[] = {1e7, 0, 0};
    PlotBarSets sets = {&(PlotBars){3, heights, 0, 3, false}, (const char *[]){NULL}, 1, false};
    look_at(plot_bar_sets(&full, &sets));
    int blank = count_of(0);
    heights[2] = 1;
    look_at(plot_bar_sets(&full, &sets));
    cr_expect_lt(count_of(0), blank - 100);
}

Test(plot, any_pair_of_values_can_be_drawn) {
    const double odd[] = {0, 1, 1 + DBL_EPSILON, DBL_TRUE_MIN, -DBL_MAX, DBL_MAX, NAN, INFINITY};
    for (size_t i = 0; i < G_N_ELEMENTS(odd); i++) {
        for (size_t j = i; j < G_N_ELEMENTS(odd); j++) {
            double pair[] = {odd[i], odd[j]};
            PlotSeries series = {"s", 2, (double[]){0, 1}, pair, pair, NULL};
            look_at(plot_lines(&compact, &series, 1));
            cr_expect_lt(canvas->width, 700);
            PlotCurve curve = {"c", 2, pair, pair};
            look_at(plot_curves(&compact, &(PlotCurves){&curve, 1, .log_x = true}));
            cr_expect_lt(canvas->width, 700);
            look_at(plot_map(&compact, &(PlotMap){.grid = {1, 2, 1, 2}, .values = pair}));
            cr_expect_lt(canvas->width, 700);
        }
    }
}

static void expect_small_bundle(Canvas *drawn) {
    cr_expect(canvas_fits(drawn));
    json_auto_t *bundle = bundle_new(g_strdup("<x>"), NULL);
    bundle_add_picture(bundle, drawn);
    bundle_merge_picture(bundle);
    const json_t *data = json_object_get(bundle, "data");
    cr_expect(g_str_has_prefix(json_get_string(data, "image/png"), "iVBORw0KGgo"));
    cr_expect_str_eq(json_get_string(data, "text/plain"), "<x>");
    cr_expect_lt(json_dumpb(bundle, NULL, 0, 0), 75000);
}

Test(plot, noise_makes_a_small_bundle_with_both_text_and_picture) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < CELLS; i++)
        values[i] = g_rand_double(random);
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)g_rand_int(random);
    PlotGrid grid = {SIDE, SIDE, SIDE, SIDE};
    expect_small_bundle(plot_map(&full, &(PlotMap){.grid = grid, .values = values}));
    expect_small_bundle(plot_image(&full, &grid, bytes, 4));
}
