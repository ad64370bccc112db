#include "runtime/arrays/preview/drawing.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/arrays/preview/points.h"

// The most cells that a picture has along an axis.
enum { PREVIEW_LINE_CELLS = 512, PREVIEW_HEAT_CELLS = 128, PREVIEW_IMAGE_CELLS = 256 };

_Static_assert(ICUDA_SUMMARY_TILES >= PREVIEW_HEAT_CELLS * PREVIEW_HEAT_CELLS, "no room for a map");
_Static_assert((int)PREVIEW_BINS == (int)ICUDA_SUMMARY_BINS, "the kernel counts other bins");

enum { NO_AXIS = -1 };

// Which dimensions run down and across a picture, and how finely.
typedef struct {
    int y, x;
    Cells cells;
} Plane;

static void add_to_caption(PreviewPicture *picture, const char *text) {
    if (*picture->part && *text)
        g_strlcat(picture->part, ", ", sizeof picture->part);
    g_strlcat(picture->part, text, sizeof picture->part);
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
static void describe_plane(PreviewPicture *picture, const View *view, Plane plane) {
    for (int axis = 0; axis < view->rank; axis++) {
        g_autofree char *overlaid = g_strdup_printf("all %" PRIu64 " along dimension %d overlaid",
                                                    view->extents[axis], axis);
        if (axis == plane.x || axis == plane.y)
            *(axis == plane.x ? &picture->x : &picture->y) =
                (PictureAxis){axis, view->extents[axis]};
        else if (view->extents[axis] > 1)
            add_to_caption(picture, overlaid);
    }
}

static void set_cells(PreviewPicture *picture, const Summary *cells, size_t count, Store *store) {
    double *low = store_keep(store, g_new(double, count)),
           *high = store_keep(store, g_new(double, count));
    uint8_t *flags = store_keep(store, g_malloc(count));
    for (size_t i = 0; i < count; i++) {
        const Summary *cell = &cells[i];
        low[i] = cell->finite ? (double)cell->min : NAN;
        high[i] = cell->finite ? (double)cell->max : NAN;
        flags[i] = (cell->nans ? PREVIEW_HAS_NAN : 0) |
                   (cell->infinities > cell->minus_infinities ? PREVIEW_HAS_INFINITY : 0) |
                   (cell->minus_infinities ? PREVIEW_HAS_MINUS_INFINITY : 0);
    }
    picture->low = (Bytes){(char *)low, count * sizeof *low};
    picture->high = (Bytes){(char *)high, count * sizeof *high};
    picture->flags = (Bytes){(char *)flags, count};
}

// A line or a heat map. It finds `all` on the way.
static bool draw_cells(PreviewPicture *picture, const Subject *subject, const View *numbers,
                       bool is_line, Summary *all, Error *err) {
    Plane plane = choose_plane(numbers, is_line, picture->is_asked);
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
    picture->rows = rows;
    picture->columns = columns;
    set_cells(picture, cells, (size_t)rows * columns, subject->store);
    return true;
}

// From `min` to `max` becomes 0 to `steps`.
static IcudaScale scale_between(long double min, long double max, double steps, double top) {
    return (IcudaScale){(double)(min / 2), max > min ? (double)(2 * steps / (max - min)) : 0, top};
}

static View drawn_numbers(const Subject *subject) {
    return lane_view(&subject->view, &subject->lanes.at[subject->lane]);
}

// They have the same bins, so that their bars can be compared.
static bool draw_histograms(Subject *subjects, size_t count, Error *err) {
    Summary all = {0};
    bool is_whole = true;
    for (const Subject *subject = subjects; subject < subjects + count; subject++) {
        summary_merge(&all, &subject->summaries[subject->lane]);
        is_whole &= !subject->has_figures || scalar_is_whole(drawn_numbers(subject).element.scalar);
    }
    long double min = all.min, max = all.max;
    unsigned bins = PREVIEW_BINS;
    if (is_whole || min == max) {
        // Each bin gets as many whole numbers, or some would stand out for no reason.
        long double width = ceill((max - min + 1) / PREVIEW_BINS);
        bins = (unsigned)ceill((max - min + 1) / width);
        min -= 0.5L;
        max = min + width * bins;
    }
    for (const Subject *subject = subjects; subject < subjects + count; subject++) {
        if (!subject->has_figures)
            continue;
        PreviewPicture *picture = subject->picture;
        View numbers = drawn_numbers(subject);
        if (!summary_count_bins(&numbers, scale_between(min, max, bins, bins - 1), picture->counts,
                                err))
            return false;
        add_to_caption(picture, subject->lanes.at[subject->lane].name);
        picture->rows = 1;
        picture->columns = bins;
        picture->min = (double)min;
        picture->max = (double)max;
    }
    return true;
}

// Finds [height][width][channel] in the last dimensions, and takes the first of any others.
static bool find_image(const Subject *subject, View *image, int *skipped) {
    const Element *element = &subject->view.element;
    *image = lane_view(&subject->view, subject->lanes.at);
    bool has_lanes = element->scalar != ICUDA_OPAQUE && element->lanes >= 3;
    uint64_t last = image->rank > 2 ? image->extents[image->rank - 1] : 0;
    bool has_channels = !has_lanes && (last == 1 || last == 3 || last == 4);
    if (image->rank < 2 || (!has_lanes && subject->lanes.count > 1))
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

static bool draw_image(PreviewPicture *picture, const View *image, int skipped, const Summary *all,
                       Store *store, Error *err) {
    uint64_t longer = MAX(MAX(image->extents[0], image->extents[1]), PREVIEW_IMAGE_CELLS);
    unsigned rows = (unsigned)MAX(image->extents[0] * PREVIEW_IMAGE_CELLS / longer, 1);
    unsigned columns = (unsigned)MAX(image->extents[1] * PREVIEW_IMAGE_CELLS / longer, 1);
    unsigned channels = (unsigned)image->extents[2];
    Cells cells = {{rows, columns, channels, 1}};
    Tiling tiling = tiling_for_threads(image, cells);
    g_autofree uint8_t *levels = summary_shrink(&tiling, image_scale(tiling.scalar, all), err);
    if (!levels)
        return false;
    uint8_t *pixels = store_keep(store, g_malloc(tiling.plan.tiles));
    for (unsigned tile = 0; tile < tiling.plan.tiles; tile++) {
        unsigned pixel =
            tiling_cell(&tiling, tile, cells, 0) * columns + tiling_cell(&tiling, tile, cells, 1);
        pixels[pixel * channels + tiling_cell(&tiling, tile, cells, 2)] = levels[tile];
    }
    add_to_caption(picture, skipped == 0 ? "" : skipped == 1 ? "[0]" : "[0][0]");
    picture->y = (PictureAxis){skipped, image->extents[0]};
    picture->x = (PictureAxis){skipped + 1, image->extents[1]};
    picture->rows = rows;
    picture->columns = columns;
    picture->pixels = (Bytes){(char *)pixels, tiling.plan.tiles};
    picture->channels = (int)channels;
    return true;
}

static bool is_flat(const View *view) {
    int long_axes = 0;
    for (int axis = 0; axis < view->rank; axis++)
        long_axes += view->extents[axis] > 1;
    return long_axes <= 1;
}

static const char *suitable_plot(const Subject *subject) {
    View image;
    int skipped;
    if (find_image(subject, &image, &skipped) && image.element.scalar == ICUDA_U8 &&
        image.extents[2] >= 3 && skipped == 0)
        return "image";
    return is_flat(&subject->view) ? "line" : "heat";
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

static bool summarise_lanes(Subject *subject, Error *err) {
    for (int lane = 0; lane < subject->lanes.count; lane++) {
        View numbers = lane_view(&subject->view, &subject->lanes.at[lane]);
        if (!summary_of_all(&numbers, &subject->summaries[lane], err))
            return false;
    }
    subject->lane = telling_lane(subject->summaries, subject->lanes.count);
    return true;
}

static bool draw_lanes_as_image(const Subject *subject, Error *err) {
    View image;
    int skipped;
    if (!find_image(subject, &image, &skipped))
        return error_set(err, ERROR_USAGE,
                         "%s is no image: that takes numbers as [height][width], with or without "
                         "3 or 4 channels",
                         subject->label);
    Summary all = {0};
    for (int lane = 0; lane < subject->lanes.count; lane++)
        summary_merge(&all, &subject->summaries[lane]);
    return draw_image(subject->picture, &image, skipped, &all, subject->store, err);
}

// Summarises it, and draws it if that needs nothing of the others. For an array of plain numbers, a
// line or a heat map comes from the same pass.
static bool draw_alone(Subject *subject, const char *plot, Error *err) {
    if (subject->view.rank == 0)
        return summarise_lanes(subject, err);
    bool is_line = g_str_equal(plot, "line"), has_cells = is_line || g_str_equal(plot, "heat");
    if (has_cells && !is_line && subject->view.rank < 2)
        return error_set(err, ERROR_USAGE, "%s has one dimension, and a heat map needs two",
                         subject->label);
    if (!(has_cells && subject->lanes.count == 1) && !summarise_lanes(subject, err))
        return false;
    if (!has_cells)
        return !g_str_equal(plot, "image") || draw_lanes_as_image(subject, err);
    View numbers = drawn_numbers(subject);
    add_to_caption(subject->picture, subject->lanes.at[subject->lane].name);
    return draw_cells(subject->picture, subject, &numbers, is_line,
                      &subject->summaries[subject->lane], err);
}

bool drawing_can_overlay(const char *plot, const View *view) {
    return *plot ? !g_str_equal(plot, "heat") && !g_str_equal(plot, "image") : is_flat(view);
}

bool drawing_make(Subject *subjects, size_t count, const char *plot, Error *err) {
    bool is_asked = *plot || count > 1;
    if (!*plot)
        plot = count == 1 && subjects->has_figures ? suitable_plot(subjects) : "line";
    for (Subject *subject = subjects; subject < subjects + count; subject++) {
        subject->picture->plot = plot;
        subject->picture->is_asked = is_asked;
        if (subject->has_figures && !draw_alone(subject, plot, err))
            return false;
    }
    if (g_str_equal(plot, "hist"))
        return draw_histograms(subjects, count, err);
    if (g_str_equal(plot, "scatter"))
        return points_draw_scatter(subjects, count, err);
    return !g_str_equal(plot, "bar") || points_draw_bars(subjects, count, err);
}
