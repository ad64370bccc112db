#include "kernel/display/array_picture.h"

#include <glib.h>
#include <math.h>

#include "kernel/display/plot.h"
#include "runtime/shared/numbers.h"

G_STATIC_ASSERT((int)PREVIEW_HAS_NAN == PLOT_NAN &&
                (int)PREVIEW_HAS_INFINITY == PLOT_POSITIVE_INFINITY &&
                (int)PREVIEW_HAS_MINUS_INFINITY == PLOT_NEGATIVE_INFINITY);

enum { TITLE_LIMIT = 40 };

typedef struct {
    const PreviewPicture *data;
    PlotGrid grid;
    const char *name;
} Picture;

static PlotGrid grid_of(const PreviewPicture *data) {
    PlotGrid grid = {data->rows, data->columns, data->y.length, data->x.length};
    grid.height = MAX(grid.height, grid.rows);
    grid.width = MAX(grid.width, grid.columns);
    return grid;
}

// NULL unless it has `each` bytes for every cell.
static const void *cells_of(const Picture *picture, Bytes bytes, size_t each) {
    return bytes.count == picture->grid.rows * picture->grid.columns * each ? bytes.at : NULL;
}

// The names that an initialiser gives the indices.
static const char *index_title(PictureAxis axis) {
    static const char *const titles[] = {"index i", "index j", "index k", "index l"};
    return (size_t)axis.dimension < G_N_ELEMENTS(titles) ? titles[axis.dimension] : "index";
}

static PlotStyle style_of(const Picture *picture, const char *x, const char *y) {
    return picture->data->is_asked ? (PlotStyle){x, y, false} : (PlotStyle){.compact = true};
}

static Canvas *draw_line(const Picture *picture) {
    const double *low = cells_of(picture, picture->data->low, sizeof(double));
    const double *high = cells_of(picture, picture->data->high, sizeof(double));
    const uint8_t *marks = cells_of(picture, picture->data->flags, 1);
    if (!low || !high || !marks)
        return NULL;

    size_t count = picture->grid.columns;
    g_autofree double *x = g_new(double, count);
    for (size_t i = 1; i < count; i++)
        x[i] = round((double)i * (double)(picture->grid.width - 1) / (double)(count - 1));
    x[0] = 0;
    PlotStyle style = style_of(picture, index_title(picture->data->x), picture->name);
    return plot_lines(&style, &(PlotSeries){NULL, count, x, low, high, marks}, 1);
}

static Canvas *draw_heat(const Picture *picture) {
    const double *low = cells_of(picture, picture->data->low, sizeof(double));
    const double *high = cells_of(picture, picture->data->high, sizeof(double));
    const uint8_t *marks = cells_of(picture, picture->data->flags, 1);
    if (!low || !high || !marks)
        return NULL;
    PlotStyle style =
        style_of(picture, index_title(picture->data->x), index_title(picture->data->y));
    return plot_map(&style, &(PlotMap){picture->grid, low, marks, .highs = high});
}

static Canvas *draw_image(const Picture *picture) {
    int channels = picture->data->channels;
    if (channels != 1 && channels != 3 && channels != 4)
        return NULL;
    const uint8_t *pixels = cells_of(picture, picture->data->pixels, (size_t)channels);
    PlotStyle style =
        style_of(picture, index_title(picture->data->x), index_title(picture->data->y));
    return pixels ? plot_image(&style, &picture->grid, pixels, channels) : NULL;
}

static Canvas *draw_histogram(const Picture *picture) {
    size_t count = picture->grid.columns;
    if (count > PREVIEW_BINS)
        return NULL;
    g_autofree double *heights = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        heights[i] = (double)picture->data->counts[i];
    PlotStyle style = style_of(picture, picture->name, "count");
    return plot_bars(&style,
                     &(PlotBars){count, heights, picture->data->min, picture->data->max, false});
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

static size_t find_plot(const PreviewPicture *data) {
    size_t row = 0;
    while (row < G_N_ELEMENTS(plots) && g_strcmp0(data->plot, plots[row].name) != 0)
        row++;
    return row;
}

static bool is_drawable(const PreviewPicture *data) {
    PlotGrid grid = grid_of(data);
    return find_plot(data) < G_N_ELEMENTS(plots) && grid.rows > 0 && grid.rows <= UINT16_MAX &&
           grid.columns > 0 && grid.columns <= UINT16_MAX;
}

Canvas *array_picture(const Preview *preview) {
    const PreviewPicture *data = &preview->picture;
    if (!is_drawable(data))
        return NULL;
    const char *name = preview->name;
    bool is_title = g_str_is_ascii(name) && strlen(name) <= TITLE_LIMIT;
    Picture picture = {data, grid_of(data), is_title ? name : "value"};
    return plots[find_plot(data)].draw(&picture);
}

char *array_picture_caption(const Preview *preview) {
    const PreviewPicture *data = &preview->picture;
    if (!is_drawable(data))
        return g_strdup("");
    const char *part = data->part, *reduction = plots[find_plot(data)].reduction;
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
