#include "runtime/arrays/preview/preview.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/lanes.h"
#include "runtime/arrays/preview/show.h"
#include "runtime/arrays/preview/summary.h"
#include "runtime/device/device.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/json.h"

// The picture

typedef struct {
    const char *label;
    const char *plot; // As asked; "" for what suits the array.
    View view;        // Not empty.
    const Lanes *lanes;
    Store *store;
} Subject;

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

static bool draw_histogram(PreviewPicture *picture, const View *numbers, const Summary *all,
                           Error *err) {
    long double min = all->min, max = all->max;
    unsigned count = PREVIEW_BINS;
    if (scalar_is_whole(numbers->element.scalar) || min == max) {
        // Each bin gets as many whole numbers, or some would stand out for no reason.
        long double width = ceill((max - min + 1) / PREVIEW_BINS);
        count = (unsigned)ceill((max - min + 1) / width);
        min -= 0.5L;
        max = min + width * count;
    }
    if (!summary_count_bins(numbers, scale_between(min, max, count, count - 1), picture->counts,
                            err))
        return false;
    picture->rows = 1;
    picture->columns = count;
    picture->min = (double)min;
    picture->max = (double)max;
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

static bool draw_lanes_as_image(PreviewPicture *picture, const Subject *subject,
                                const Summary *summaries, Error *err) {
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
    return draw_image(picture, &image, skipped, &all, subject->store, err);
}

static bool draw(PreviewPicture *picture, const char *plot, const Subject *subject,
                 Summary *summaries, Error *err) {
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
        return draw_cells(picture, subject, &numbers, is_line, &summaries[lane], err);
    return !summaries[lane].finite || draw_histogram(picture, &numbers, &summaries[lane], err);
}

// Summarises each lane, and draws the picture if there is one. For an array of plain numbers, a
// line or a heat map comes from the same pass.
static bool add_picture(PreviewPicture *picture, const Subject *subject, Summary *summaries,
                        Error *err) {
    if (subject->view.rank == 0)
        return summarise_lanes(subject, summaries, err);
    picture->is_asked = *subject->plot;
    picture->plot = picture->is_asked ? subject->plot : suitable_plot(subject);
    return draw(picture, picture->plot, subject, summaries, err);
}

// The preview

enum {
    WHOLE_COUNT = 256,      // An array of up to this many elements shows them all,
    WHOLE_STRUCT_COUNT = 8, // or this many structs.
    INNER_EDGE = 3,         // Otherwise, this many at each end of the last two axes,
    OUTER_EDGE = 1,         // and this many of the others.
    // Up to this span one copy is quicker than a launch, and needs no compiler.
    COPY_LIMIT_BYTES = 256 << 10,
    INTERPRETED_COPY_LIMIT_BYTES = 32 << 20,
};

static bool is_struct(const View *view) {
    return view->element.scalar == ICUDA_OPAQUE;
}

// "1", "(1, 2)" or "{id: 1, pos.x: 2}".
static json_t *element_text(const View *view, const Lanes *lanes, Error *err) {
    if (unwritten_holds(view->left_out, view->base))
        return json_text("?");
    const char *brackets = is_struct(view) ? "{}" : lanes->count > 1 ? "()" : NULL;
    g_autoptr(GString) text = g_string_new_len(brackets, brackets != NULL);
    for (const Lane *lane = lanes->at; lane < lanes->at + lanes->count; lane++) {
        char bytes[SCALAR_MAX_BYTES];
        if (!access_read(bytes, view->base + lane->offset, scalar_size(lane->scalar), err))
            return NULL;
        g_string_append(text, lane > lanes->at ? ", " : "");
        if (is_struct(view) && *lane->name)
            g_string_append_printf(text, "%s: ", lane->name + (*lane->name == '.'));
        scalar_append(text, lane->scalar, scalar_read(lane->scalar, bytes));
    }
    g_string_append_printf(text, "%s%s", lanes->left_out ? ", ..." : "",
                           brackets ? brackets + 1 : "");
    return json_text(text->str);
}

char *preview_members(const Element *element, uint64_t address, Error *err) {
    Lanes lanes;
    if (!lanes_find(element, &lanes, err) || lanes.count == 0)
        return NULL;
    json_auto_t *text = element_text(&(View){.base = address, .element = *element}, &lanes, err);
    return g_strdup(json_string_value(text));
}

static json_t *corners(const View *view, const Lanes *lanes, uint64_t inner_edge, Error *err) {
    if (view->rank == 0)
        return element_text(view, lanes, err);
    uint64_t length = view->extents[0];
    uint64_t edge = view->rank > 2 && inner_edge <= INNER_EDGE ? OUTER_EDGE : inner_edge;
    json_auto_t *list = json_array();
    for (uint64_t index = 0; index < length; index++) {
        if (index == edge && length > 2 * edge) {
            json_array_append_new(list, json_null());
            index = length - edge;
        }
        View row = view_pick(view, 0, index);
        if (json_array_append_new(list, corners(&row, lanes, inner_edge, err)) != 0)
            return NULL;
    }
    return json_incref(list);
}

static uint64_t choose_edge(const View *view) {
    if (view_count(view) <= (is_struct(view) ? WHOLE_STRUCT_COUNT : WHOLE_COUNT))
        return WHOLE_COUNT;
    return is_struct(view) && view->rank > 1 ? OUTER_EDGE : INNER_EDGE;
}

static const char *number_text(void (*append)(GString *, IcudaScalar, long double),
                               IcudaScalar scalar, long double value, Store *store) {
    GString *text = g_string_new(NULL);
    append(text, scalar, value);
    return store_keep(store, g_string_free(text, false));
}

static void set_indices(uint64_t *indices, const View *view, uint64_t position) {
    for (int axis = view->rank - 1; axis >= 0; position /= view->extents[axis--])
        indices[axis] = position % view->extents[axis];
}

static LaneFigures describe_lane(const View *view, const Lane *which, const Summary *summary,
                                 Store *store) {
    IcudaScalar scalar = which->scalar;
    LaneFigures lane = {store_keep(store, g_strdup(which->name)), .nans = summary->nans,
                        .infinities = summary->infinities};
    set_indices(lane.first_nan, view, summary->first_nan);
    set_indices(lane.first_infinity, view, summary->first_infinity);
    if (!summary->finite)
        return lane;
    long double mean = CLAMP(summary->sum / summary->finite, summary->min, summary->max);
    bool is_constant = summary->min == summary->max && scalar != ICUDA_BOOL;
    lane.min = number_text(scalar_append, scalar, summary->min, store);
    lane.max = number_text(scalar_append, scalar, summary->max, store);
    lane.mean = number_text(is_constant ? scalar_append : scalar_append_mean, scalar, mean, store);
    lane.sum = number_text(scalar_append_sum, scalar, summary->sum, store);
    return lane;
}

static bool add_numbers(Preview *preview, const Subject *subject, Error *err) {
    const View *view = &subject->view;
    const Lanes *lanes = subject->lanes;
    Summary summaries[LANES_LIMIT];
    bool has_figures = preview->unwritten_count < view_count(view);
    if ((has_figures && !add_picture(&preview->picture, subject, summaries, err)) ||
        !(preview->values =
              store_keep_json(subject->store, corners(view, lanes, choose_edge(view), err))))
        return false;
    if (!has_figures)
        return true;
    LaneFigures *figures = store_keep(subject->store, g_new(LaneFigures, lanes->count));
    for (int lane = 0; lane < lanes->count; lane++)
        figures[lane] = describe_lane(view, &lanes->at[lane], &summaries[lane], subject->store);
    preview->lanes.at = figures;
    preview->lanes.count = (size_t)lanes->count;
    preview->lanes_left_out = lanes->left_out;
    return true;
}

// A kernel can load only those numbers of a packed struct that are aligned in every element.
static bool is_aligned(const View *view, const Lanes *lanes) {
    for (const Lane *lane = lanes->at; lane < lanes->at + lanes->count; lane++)
        if (((view->base + lane->offset) | view->element.size) % scalar_size(lane->scalar))
            return false;
    return true;
}

static bool add_contents(Preview *preview, const Operand *operand, const char *plot, Store *store,
                         Error *err) {
    const View *view = &operand->view;
    g_auto(Unwritten) unwritten = view_find_unwritten(view);
    preview->unwritten_count = unwritten.count;
    if (unwritten.count)
        preview->unwritten = store_keep(store, unwritten_describe(&unwritten, operand->label));
    uint64_t low, bytes;
    view_span(view, &low, &bytes);
    Lanes lanes = {0};
    if (bytes > 0 && !lanes_find(&view->element, &lanes, err))
        return false;
    if (lanes.count == 0)
        return true;
    Subject subject = {operand->label, plot, *view, &lanes, store};
    subject.view.left_out = unwritten.stretches;
    if (!access_is_on_device(view->base))
        return add_numbers(preview, &subject, err);
    uint64_t limit =
        device_if_open()->interprets_ptx ? INTERPRETED_COPY_LIMIT_BYTES : COPY_LIMIT_BYTES;
    if (bytes > limit && is_aligned(view, &lanes))
        return add_numbers(preview, &subject, err);
    if (bytes > limit && !is_struct(view))
        return error_set(err, ERROR_INVALID_ACCESS, "this pointer is misaligned for %s",
                         view->element.type);

    g_autofree char *copy = g_try_malloc(bytes);
    if (!copy)
        return error_set(err, ERROR_OUT_OF_MEMORY, "the host has no room to preview %s",
                         operand->label);
    uint64_t shift = (uintptr_t)copy - low;
    subject.view.base += shift;
    if (unwritten.count)
        ARRAY_EACH (Stretch, stretch, unwritten.stretches)
            *stretch = (Stretch){stretch->begin + shift, stretch->end + shift};
    return access_read(copy, low, bytes, err) && add_numbers(preview, &subject, err);
}

bool preview_show(const Operand *operand, const char *plot, bool is_result, const char *frame,
                  Error *err) {
    const View *view = &operand->view;
    const Allocation *allocation = memory_find(view->base);
    Preview preview = {operand->label,
                       view->element.type,
                       view->element.size,
                       view_count(view) * view->element.size,
                       view->rank,
                       .device = operand->ordinal,
                       .column_major = view_count(view) > 0 && view_is_column_major(view),
                       .pitch = allocation && view->rank == 2 ? allocation->pitch : 0};
    memcpy(preview.shape, view->extents, sizeof preview.shape);
    g_auto(Store) store = {0};
    uint64_t copied = access_bytes_to_host();
    if (!add_contents(&preview, operand, plot, &store, err))
        return false;
    preview.bytes_to_host = access_bytes_to_host() - copied;
    return show_figures(&(Ask){ASK_SHOW_PREVIEW, .show = {is_result, frame, .preview = preview}},
                        err);
}
