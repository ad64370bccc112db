#include "kernel/display/array_picture.h"

#include <glib.h>
#include <math.h>

#include "kernel/display/plot.h"
#include "runtime/shared/json.h"
#include "runtime/shared/messages.h"
#include "runtime/shared/numbers.h"

G_STATIC_ASSERT((int)PREVIEW_HAS_NAN == PLOT_NAN &&
                (int)PREVIEW_HAS_INFINITY == PLOT_POSITIVE_INFINITY &&
                (int)PREVIEW_HAS_MINUS_INFINITY == PLOT_NEGATIVE_INFINITY);

enum { TITLE_LIMIT = 40 };

typedef struct {
    const json_t *data;
    PlotGrid grid;
    bool asked;
    const char *name;
} Picture;

static PlotGrid grid_of(const json_t *data) {
    PlotGrid grid = {(size_t)json_get_int(data, "rows"), (size_t)json_get_int(data, "columns"),
                     (uint64_t)json_get_int(json_object_get(data, "y"), "length"),
                     (uint64_t)json_get_int(json_object_get(data, "x"), "length")};
    grid.height = MAX(grid.height, grid.rows);
    grid.width = MAX(grid.width, grid.columns);
    return grid;
}

// NULL unless the field has `each` bytes for every cell.
static void *decode(const Picture *picture, const char *key, size_t each) {
    size_t size = 0;
    g_autofree void *bytes = g_base64_decode(json_get_string(picture->data, key), &size);
    return size == picture->grid.rows * picture->grid.columns * each ? g_steal_pointer(&bytes)
                                                                     : NULL;
}

// The names that an initialiser gives the indices.
static const char *index_title(const Picture *picture, const char *axis) {
    static const char *const titles[] = {"index i", "index j", "index k", "index l"};
    size_t dimension = (size_t)json_get_int(json_object_get(picture->data, axis), "dimension");
    return dimension < G_N_ELEMENTS(titles) ? titles[dimension] : "index";
}

static PlotStyle style_of(const Picture *picture, const char *x, const char *y) {
    return picture->asked ? (PlotStyle){x, y, false} : (PlotStyle){.compact = true};
}

static Canvas *draw_line(const Picture *picture) {
    g_autofree double *low = decode(picture, "low", sizeof(double));
    g_autofree double *high = decode(picture, "high", sizeof(double));
    g_autofree uint8_t *marks = decode(picture, "flags", 1);
    if (!low || !high || !marks)
        return NULL;

    size_t count = picture->grid.columns;
    g_autofree double *x = g_new(double, count);
    for (size_t i = 1; i < count; i++)
        x[i] = round((double)i * (double)(picture->grid.width - 1) / (double)(count - 1));
    x[0] = 0;
    PlotStyle style = style_of(picture, index_title(picture, "x"), picture->name);
    return plot_lines(&style, &(PlotSeries){NULL, count, x, low, high, marks}, 1);
}

static Canvas *draw_heat(const Picture *picture) {
    g_autofree double *low = decode(picture, "low", sizeof(double));
    g_autofree double *high = decode(picture, "high", sizeof(double));
    g_autofree uint8_t *marks = decode(picture, "flags", 1);
    if (!low || !high || !marks)
        return NULL;
    PlotStyle style = style_of(picture, index_title(picture, "x"), index_title(picture, "y"));
    return plot_map(&style, &(PlotMap){picture->grid, low, marks, .highs = high});
}

static Canvas *draw_image(const Picture *picture) {
    int channels = (int)json_get_int(picture->data, "channels");
    if (channels != 1 && channels != 3 && channels != 4)
        return NULL;
    g_autofree uint8_t *pixels = decode(picture, "pixels", (size_t)channels);
    PlotStyle style = style_of(picture, index_title(picture, "x"), index_title(picture, "y"));
    return pixels ? plot_image(&style, &picture->grid, pixels, channels) : NULL;
}

static Canvas *draw_histogram(const Picture *picture) {
    const json_t *counts = json_object_get(picture->data, "counts");
    size_t count = picture->grid.columns;
    if (json_array_size(counts) != count)
        return NULL;
    g_autofree double *heights = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        heights[i] = json_number_value(json_array_get(counts, i));
    PlotStyle style = style_of(picture, picture->name, "count");
    return plot_bars(&style, &(PlotBars){count, heights, json_get_number(picture->data, "min"),
                                         json_get_number(picture->data, "max"), false});
}

static const struct {
    const char *name;
    Canvas *(*draw)(const Picture *picture);
    const char *reduction; // What a cell shows of the elements that share it.
} plots[] = {
    {"line", draw_line, "the range"},
    {"heat", draw_heat, "the most extreme"},
    {"image", draw_image, NULL},
    {"hist", draw_histogram, NULL},
};

static size_t find_plot(const json_t *data) {
    size_t row = 0;
    while (row < G_N_ELEMENTS(plots) &&
           !g_str_equal(json_get_string(data, "plot"), plots[row].name))
        row++;
    return row;
}

static bool is_drawable(const json_t *data) {
    PlotGrid grid = grid_of(data);
    return find_plot(data) < G_N_ELEMENTS(plots) && grid.rows > 0 && grid.rows <= UINT16_MAX &&
           grid.columns > 0 && grid.columns <= UINT16_MAX;
}

Canvas *array_picture(const json_t *preview) {
    const json_t *data = json_object_get(preview, "picture");
    if (!is_drawable(data))
        return NULL;
    const char *name = json_get_string(preview, "name");
    bool is_title = g_str_is_ascii(name) && strlen(name) <= TITLE_LIMIT;
    Picture picture = {data, grid_of(data), json_get_bool(data, "asked"),
                       is_title ? name : "value"};
    return plots[find_plot(data)].draw(&picture);
}

char *array_picture_caption(const json_t *preview) {
    const json_t *data = json_object_get(preview, "picture");
    if (!is_drawable(data))
        return g_strdup("");
    const char *part = json_get_string(data, "of"), *reduction = plots[find_plot(data)].reduction;
    PlotGrid grid = grid_of(data);
    unsigned long long shared =
        divide_up(grid.height, grid.rows) * divide_up(grid.width, grid.columns);
    GString *caption = g_string_new(NULL);
    if (*part)
        g_string_append_printf(caption, "The picture shows %s.", part);
    if (reduction && shared > 2)
        g_string_append_printf(caption, "%sEach point shows %s of about %llu elements.",
                               *part ? " " : "", reduction, shared);
    return g_string_free(caption, false);
}
