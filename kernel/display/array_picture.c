#include "kernel/display/array_picture.h"

#include <glib.h>
#include <math.h>

#include "kernel/display/chart.h"
#include "runtime/shared/numbers.h"

G_STATIC_ASSERT((int)PREVIEW_HAS_NAN == PLOT_NAN &&
                (int)PREVIEW_HAS_INFINITY == PLOT_POSITIVE_INFINITY &&
                (int)PREVIEW_HAS_MINUS_INFINITY == PLOT_NEGATIVE_INFINITY);

enum { WIDEST_NAME = 240 };

// One array's part of the picture.
typedef struct {
    const PreviewPicture *data;
    PlotGrid grid;
    const char *name;
} Picture;

typedef struct {
    Picture at[CHART_SERIES];
    size_t count;
    const Preview *first; // It need not be among them.
    bool has_legend;
    Store store;
} Overlay;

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

// A name that the typeface cannot spell gives way to the array's place on the line.
static const char *name_of(Overlay *overlay, const Preview *preview, const char *part) {
    g_autofree char *name =
        font_covers(preview->name)
            ? g_strconcat(preview->name, part, NULL)
            : g_strdup_printf("array %td%s", preview - overlay->first + 1, part);
    return store_keep(&overlay->store, font_shorten(name, WIDEST_NAME));
}

static const char *legend_name(const Overlay *overlay, size_t i) {
    return overlay->has_legend ? overlay->at[i].name : NULL;
}

// For the axis along which values lie.
static const char *value_title(const Overlay *overlay) {
    return overlay->has_legend ? NULL : overlay->at->name;
}

static Canvas *draw_lines(Overlay *overlay) {
    PlotSeries series[CHART_SERIES];
    for (size_t s = 0; s < overlay->count; s++) {
        const Picture *picture = &overlay->at[s];
        size_t count = picture->grid.columns;
        double *x = store_keep(&overlay->store, g_new0(double, count));
        for (size_t i = 1; i < count; i++)
            x[i] = (double)i * (double)(picture->grid.width - 1) / (double)(count - 1);
        series[s] = (PlotSeries){legend_name(overlay, s),
                                 count,
                                 x,
                                 cells_of(picture, picture->data->low, sizeof(double)),
                                 cells_of(picture, picture->data->high, sizeof(double)),
                                 cells_of(picture, picture->data->flags, 1)};
        if (!series[s].low || !series[s].high || !series[s].marks)
            return NULL;
    }
    PlotStyle style =
        style_of(overlay->at, index_title(overlay->at->data->x), value_title(overlay));
    return plot_lines(&style, series, overlay->count);
}

static Canvas *draw_heat(Overlay *overlay) {
    const Picture *picture = overlay->at;
    const double *low = cells_of(picture, picture->data->low, sizeof(double));
    const double *high = cells_of(picture, picture->data->high, sizeof(double));
    const uint8_t *marks = cells_of(picture, picture->data->flags, 1);
    if (!low || !high || !marks)
        return NULL;
    PlotStyle style =
        style_of(picture, index_title(picture->data->x), index_title(picture->data->y));
    return plot_map(&style, &(PlotMap){picture->grid, low, marks, .highs = high});
}

static Canvas *draw_image(Overlay *overlay) {
    const Picture *picture = overlay->at;
    int channels = picture->data->channels;
    if (channels != 1 && channels != 3 && channels != 4)
        return NULL;
    const uint8_t *pixels = cells_of(picture, picture->data->pixels, (size_t)channels);
    PlotStyle style =
        style_of(picture, index_title(picture->data->x), index_title(picture->data->y));
    return pixels ? plot_image(&style, &picture->grid, pixels, channels) : NULL;
}

static Canvas *draw_histograms(Overlay *overlay) {
    PlotBars sets[CHART_SERIES];
    const char *names[CHART_SERIES];
    double heights[CHART_SERIES][PREVIEW_BINS];
    for (size_t s = 0; s < overlay->count; s++) {
        const PreviewPicture *data = overlay->at[s].data;
        if (data->columns > PREVIEW_BINS)
            return NULL;
        for (size_t i = 0; i < data->columns; i++)
            heights[s][i] = (double)data->counts[i];
        sets[s] = (PlotBars){data->columns, heights[s], data->min, data->max, false};
        names[s] = legend_name(overlay, s);
    }
    PlotStyle style = style_of(overlay->at, value_title(overlay), "count");
    return plot_bar_sets(&style, &(PlotBarSets){sets, names, overlay->count, false});
}

static Canvas *draw_bars(Overlay *overlay) {
    PlotBars sets[CHART_SERIES];
    const char *names[CHART_SERIES];
    for (size_t s = 0; s < overlay->count; s++) {
        const Picture *picture = &overlay->at[s];
        size_t count = picture->grid.columns;
        sets[s] = (PlotBars){count, cells_of(picture, picture->data->ys, sizeof(double)), -0.5,
                             (double)count - 0.5, true};
        names[s] = legend_name(overlay, s);
        if (!sets[s].heights)
            return NULL;
    }
    PlotStyle style = style_of(overlay->at, "index", value_title(overlay));
    return plot_bar_sets(&style, &(PlotBarSets){sets, names, overlay->count, true});
}

static Canvas *draw_scatter(Overlay *overlay) {
    PlotCurve curves[CHART_SERIES];
    for (size_t s = 0; s < overlay->count; s++) {
        const Picture *picture = &overlay->at[s];
        curves[s] = (PlotCurve){legend_name(overlay, s), picture->grid.columns,
                                cells_of(picture, picture->data->xs, sizeof(double)),
                                cells_of(picture, picture->data->ys, sizeof(double))};
        if (!curves[s].x || !curves[s].y)
            return NULL;
    }
    const char *x = name_of(overlay, overlay->first, overlay->at->data->x_part);
    PlotStyle style = style_of(overlay->at, x, value_title(overlay));
    return plot_curves(&style, &(PlotCurves){curves, overlay->count, .scattered = true});
}

static const struct {
    const char *name;
    Canvas *(*draw)(Overlay *overlay);
    const char *reduction; // What a cell shows of the elements that share it.
    bool names_part;       // The picture itself says what it shows of the array.
} plots[] = {
    {"line", draw_lines, "the range", false}, {"heat", draw_heat, "the most extreme", false},
    {"image", draw_image, NULL, false},       {"hist", draw_histograms, NULL, true},
    {"bar", draw_bars, NULL, true},           {"scatter", draw_scatter, NULL, true},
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

static bool is_scatter(const PreviewPicture *data) {
    return g_strcmp0(data->plot, "scatter") == 0;
}

Canvas *array_picture(const Preview *previews, size_t count) {
    Overlay overlay = {.first = previews};
    for (size_t i = 0; i < MIN(count, CHART_SERIES); i++) {
        const PreviewPicture *data = &previews[i].picture;
        if (!is_drawable(data))
            continue;
        const char *part = plots[find_plot(data)].names_part ? data->part : "";
        overlay.at[overlay.count++] =
            (Picture){data, grid_of(data), name_of(&overlay, &previews[i], part)};
        overlay.has_legend = count > (is_scatter(data) ? 2 : 1);
    }
    Canvas *canvas = overlay.count ? plots[find_plot(overlay.at->data)].draw(&overlay) : NULL;
    store_clear(&overlay.store);
    return canvas;
}

char *array_picture_caption(const Preview *preview, bool is_one_of_many) {
    const PreviewPicture *data = &preview->picture;
    if (!is_drawable(data) || plots[find_plot(data)].names_part)
        return g_strdup("");
    const char *part = data->part, *reduction = plots[find_plot(data)].reduction;
    PlotGrid grid = grid_of(data);
    unsigned long long shared =
        divide_up(grid.height, grid.rows) * divide_up(grid.width, grid.columns);
    g_autofree char *whose =
        is_one_of_many ? g_strconcat(" of ", preview->name, NULL) : g_strdup("");
    GString *caption = g_string_new(NULL);
    if (*part)
        g_string_append_printf(caption, "The picture%s shows %s.", whose, part);
    if (reduction && shared > 2)
        g_string_append_printf(caption, "%sEach point%s shows %s of about %llu elements.",
                               *part ? " " : "", whose, reduction, shared);
    return g_string_free(caption, false);
}

char *array_picture_sample(const Preview *previews, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const PreviewPicture *data = &previews[i].picture;
        if (is_scatter(data) && data->columns < data->x.length)
            return g_strdup_printf("The picture shows %u of %llu pairs, taken at random from all "
                                   "parts; it may miss a rare one.",
                                   data->columns, (unsigned long long)data->x.length);
    }
    return NULL;
}
