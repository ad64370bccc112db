#include "runtime/arrays/preview/picture.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/arrays/preview/preview.h"
#include "runtime/shared/json.h"

_Static_assert(ICUDA_SUMMARY_TILES >= PREVIEW_HEAT_CELLS * PREVIEW_HEAT_CELLS, "no room for a map");
_Static_assert((int)PREVIEW_BINS == (int)ICUDA_SUMMARY_BINS, "the kernel counts other bins");

enum { NO_AXIS = -1 };

// Which dimensions run down and across a picture, and how finely.
typedef struct {
    int y, x;
    Cells cells;
} Plane;

static void set_bytes(json_t *picture, const char *key, const void *bytes, size_t size) {
    g_autofree char *text = g_base64_encode(bytes, size);
    json_object_set_new(picture, key, json_string(text));
}

static void set_axis(json_t *picture, const char *key, int dimension, uint64_t length) {
    json_object_set_new(
        picture, key,
        json_pack("{s:i, s:I}", "dimension", dimension, "length", (json_int_t)length));
}

static void set_size(json_t *picture, unsigned rows, unsigned columns) {
    json_object_set_new(picture, "rows", json_integer(rows));
    json_object_set_new(picture, "columns", json_integer(columns));
}

static void set_number(json_t *picture, const char *key, long double number) {
    json_object_set_new(picture, key, json_real((double)number));
}

static void add_to_caption(json_t *picture, const char *text) {
    const char *before = json_get_string(picture, "of");
    g_autofree char *caption = g_strconcat(before, *before && *text ? ", " : "", text, NULL);
    json_object_set_new(picture, "of", json_text(caption));
}

// Of equals, the last.
static int longest_axis(const View *view, int except) {
    int longest = NO_AXIS;
    for (int axis = 0; axis < view->rank; axis++)
        if (axis != except && (longest == NO_AXIS || view->extents[axis] >= view->extents[longest]))
            longest = axis;
    return longest;
}

// A map that must be downsampled anyway is coarser unless it was asked for, since drawing a fine
// one takes several times as long as reading gigabytes.
static Plane choose_plane(const View *view, bool is_line, bool is_asked) {
    int first = longest_axis(view, NO_AXIS), second = is_line ? NO_AXIS : longest_axis(view, first);
    Plane plane = {MIN(first, second), MAX(first, second), CELLS_ONE};
    uint64_t most = is_line ? PREVIEW_LINE_CELLS : PREVIEW_HEAT_CELLS;
    if (!is_line && !is_asked && view->extents[second] > most)
        most /= 2;
    plane.cells.along[plane.x] = (unsigned)MIN(view->extents[plane.x], most);
    if (!is_line)
        plane.cells.along[plane.y] = (unsigned)MIN(view->extents[plane.y], most);
    return plane;
}

// The other dimensions are overlaid, so that no NaN or outlier is in a plane that is not drawn.
static void describe_plane(json_t *picture, const View *view, Plane plane) {
    for (int axis = 0; axis < view->rank; axis++) {
        g_autofree char *overlaid = g_strdup_printf("all %" PRIu64 " along dimension %d overlaid",
                                                    view->extents[axis], axis);
        if (axis == plane.x || axis == plane.y)
            set_axis(picture, axis == plane.x ? "x" : "y", axis, view->extents[axis]);
        else if (view->extents[axis] > 1)
            add_to_caption(picture, overlaid);
    }
}

static void set_cells(json_t *picture, const Summary *cells, size_t count) {
    g_autofree double *low = g_new(double, count), *high = g_new(double, count);
    g_autofree uint8_t *flags = g_malloc(count);
    for (size_t i = 0; i < count; i++) {
        const Summary *cell = &cells[i];
        low[i] = cell->finite ? (double)cell->min : NAN;
        high[i] = cell->finite ? (double)cell->max : NAN;
        flags[i] = (cell->nans ? PREVIEW_HAS_NAN : 0) |
                   (cell->infinities > cell->minus_infinities ? PREVIEW_HAS_INFINITY : 0) |
                   (cell->minus_infinities ? PREVIEW_HAS_MINUS_INFINITY : 0);
    }
    set_bytes(picture, "low", low, count * sizeof *low);
    set_bytes(picture, "high", high, count * sizeof *high);
    set_bytes(picture, "flags", flags, count);
}

// A line or a heat map. It finds `all` on the way.
static bool draw_cells(json_t *picture, const View *numbers, bool is_line, bool is_asked,
                       Summary *all, Error *err) {
    Plane plane = choose_plane(numbers, is_line, is_asked);
    Tiling tiling = tiling_for_blocks(numbers, plane.cells);
    g_autofree Summary *tiles = summary_of_tiles(&tiling, err);
    if (!tiles)
        return false;
    unsigned rows = is_line ? 1 : plane.cells.along[plane.y], columns = plane.cells.along[plane.x];
    g_autofree Summary *cells = g_new0(Summary, (size_t)rows * columns);
    *all = (Summary){0};
    for (unsigned tile = 0; tile < tiling.plan.tiles; tile++) {
        unsigned row = is_line ? 0 : tiling_cell(&tiling, tile, plane.cells, plane.y);
        summary_merge(&cells[row * columns + tiling_cell(&tiling, tile, plane.cells, plane.x)],
                      &tiles[tile]);
        summary_merge(all, &tiles[tile]);
    }
    describe_plane(picture, numbers, plane);
    set_size(picture, rows, columns);
    set_cells(picture, cells, (size_t)rows * columns);
    set_number(picture, "min", all->min);
    set_number(picture, "max", all->max);
    set_number(picture, "mean",
               all->finite ? CLAMP(all->sum / all->finite, all->min, all->max) : 0);
    return true;
}

// From `min` to `max` becomes 0 to `steps`.
static IcudaScale scale_between(long double min, long double max, double steps, double top) {
    return (IcudaScale){(double)(min / 2), max > min ? (double)(2 * steps / (max - min)) : 0, top};
}

static bool draw_histogram(json_t *picture, const View *numbers, const Summary *all, Error *err) {
    long double min = all->min, max = all->max;
    unsigned count = PREVIEW_BINS;
    if (scalar_is_whole(numbers->element.scalar) || min == max) {
        // Each bin gets as many whole numbers, or some would stand out for no reason.
        long double width = ceill((max - min + 1) / PREVIEW_BINS);
        count = (unsigned)ceill((max - min + 1) / width);
        min -= 0.5L;
        max = min + width * count;
    }
    uint64_t bins[PREVIEW_BINS] = {0};
    if (!summary_count_bins(numbers, scale_between(min, max, count, count - 1), bins, err))
        return false;
    json_t *counts = json_array();
    for (unsigned bin = 0; bin < count; bin++)
        json_array_append_new(counts, json_integer((json_int_t)bins[bin]));
    json_object_set_new(picture, "counts", counts);
    set_size(picture, 1, count);
    set_number(picture, "min", min);
    set_number(picture, "max", max);
    return true;
}

// Finds [height][width][channel] in the last dimensions, and takes the first of any others.
static bool find_image(const Subject *subject, View *image, int *skipped) {
    const Element *element = &subject->view.element;
    *image = lane_view(&subject->view, subject->lanes->at);
    bool has_lanes = element->scalar != ICUDA_OPAQUE && element->lanes >= 3;
    uint64_t last = image->rank > 2 ? image->extents[image->rank - 1] : 0;
    bool has_channels = !has_lanes && (last == 1 || last == 3 || last == 4);
    if (image->rank < 2 || (!has_lanes && subject->lanes->count > 1))
        return false;
    for (*skipped = 0; image->rank > 2 + has_channels; ++*skipped)
        *image = view_pick(image, 0, 0);
    if (!has_channels) {
        image->extents[image->rank] = has_lanes ? (uint64_t)element->lanes : 1;
        image->stride_bytes[image->rank++] = (int64_t)image->element.size;
    }
    return true;
}

// Bytes are levels as they stand, and so are fractions; anything else is stretched to fit.
static IcudaScale image_scale(IcudaScalar scalar, const Summary *all) {
    if (scalar == ICUDA_U8)
        return scale_between(0, 255, 255, 255);
    bool fractions = all->min >= 0 && all->max <= 1;
    return scale_between(fractions ? 0 : all->min, fractions ? 1 : all->max, 255, 255);
}

static bool draw_image(json_t *picture, const View *image, int skipped, const Summary *all,
                       Error *err) {
    uint64_t longer = MAX(MAX(image->extents[0], image->extents[1]), PREVIEW_IMAGE_CELLS);
    unsigned rows = (unsigned)MAX(image->extents[0] * PREVIEW_IMAGE_CELLS / longer, 1);
    unsigned columns = (unsigned)MAX(image->extents[1] * PREVIEW_IMAGE_CELLS / longer, 1);
    unsigned channels = (unsigned)image->extents[2];
    Cells cells = {{rows, columns, channels, 1}};
    Tiling tiling = tiling_for_threads(image, cells);
    g_autofree uint8_t *levels = summary_shrink(&tiling, image_scale(tiling.scalar, all), err);
    if (!levels)
        return false;
    g_autofree uint8_t *pixels = g_malloc(tiling.plan.tiles);
    for (unsigned tile = 0; tile < tiling.plan.tiles; tile++) {
        unsigned pixel =
            tiling_cell(&tiling, tile, cells, 0) * columns + tiling_cell(&tiling, tile, cells, 1);
        pixels[pixel * channels + tiling_cell(&tiling, tile, cells, 2)] = levels[tile];
    }
    add_to_caption(picture, skipped == 0 ? "" : skipped == 1 ? "[0]" : "[0][0]");
    set_axis(picture, "y", skipped, image->extents[0]);
    set_axis(picture, "x", skipped + 1, image->extents[1]);
    set_size(picture, rows, columns);
    set_bytes(picture, "pixels", pixels, tiling.plan.tiles);
    json_object_set_new(picture, "channels", json_integer(channels));
    return true;
}

static const char *suitable_plot(const Subject *subject) {
    View image;
    int skipped, long_axes = 0;
    if (find_image(subject, &image, &skipped) && image.element.scalar == ICUDA_U8 &&
        image.extents[2] >= 3 && skipped == 0)
        return "image";
    for (int axis = 0; axis < subject->view.rank; axis++)
        long_axes += subject->view.extents[axis] > 1;
    return long_axes > 1 ? "heat" : "line";
}

static bool summarise_lanes(const Subject *subject, Summary *summaries, Error *err) {
    for (int lane = 0; lane < subject->lanes->count; lane++) {
        View numbers = lane_view(&subject->view, &subject->lanes->at[lane]);
        if (!summary_of_all(&numbers, &summaries[lane], err))
            return false;
    }
    return true;
}

// The first with a NaN or an infinity; else the first that varies.
static int telling_lane(const Summary *summaries, int count) {
    for (int lane = 0; lane < count; lane++)
        if (summaries[lane].nans || summaries[lane].infinities)
            return lane;
    for (int lane = 0; lane < count; lane++)
        if (summaries[lane].min < summaries[lane].max)
            return lane;
    return 0;
}

static bool draw_lanes_as_image(json_t *picture, const Subject *subject, const Summary *summaries,
                                Error *err) {
    View image;
    int skipped;
    if (!find_image(subject, &image, &skipped))
        return error_set(err, ERROR_USAGE,
                         "%s is no image: that takes numbers as [height][width], with or without "
                         "3 or 4 channels",
                         subject->label);
    Summary all = {0};
    for (int lane = 0; lane < subject->lanes->count; lane++)
        summary_merge(&all, &summaries[lane]);
    return draw_image(picture, &image, skipped, &all, err);
}

static bool draw(json_t *picture, const char *plot, const Subject *subject, Summary *summaries,
                 Error *err) {
    bool is_line = g_str_equal(plot, "line"), has_cells = is_line || g_str_equal(plot, "heat");
    if (has_cells && !is_line && subject->view.rank < 2)
        return error_set(err, ERROR_USAGE, "%s has one dimension, and a heat map needs two",
                         subject->label);
    if (!(has_cells && subject->lanes->count == 1) && !summarise_lanes(subject, summaries, err))
        return false;
    if (g_str_equal(plot, "image"))
        return draw_lanes_as_image(picture, subject, summaries, err);
    int lane = subject->lanes->count > 1 ? telling_lane(summaries, subject->lanes->count) : 0;
    View numbers = lane_view(&subject->view, &subject->lanes->at[lane]);
    add_to_caption(picture, subject->lanes->at[lane].name);
    if (has_cells)
        return draw_cells(picture, &numbers, is_line, *subject->plot, &summaries[lane], err);
    return !summaries[lane].finite || draw_histogram(picture, &numbers, &summaries[lane], err);
}

bool picture_add(json_t *preview, const Subject *subject, Summary *summaries, Error *err) {
    if (subject->view.rank == 0)
        return summarise_lanes(subject, summaries, err);
    const char *plot = *subject->plot ? subject->plot : suitable_plot(subject);
    json_auto_t *picture =
        json_pack("{s:s, s:b, s:s}", "plot", plot, "asked", *subject->plot != '\0', "of", "");
    if (!draw(picture, plot, subject, summaries, err))
        return false;
    if (json_object_get(picture, "rows"))
        json_object_set(preview, "picture", picture);
    return true;
}
