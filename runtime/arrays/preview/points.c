#include "runtime/arrays/preview/points.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/arrays/access.h"
#include "runtime/base/running.h"

enum { MOST_POINTS = 4096, MOST_BARS = 256 };

// Cuts the array into `count` equal stretches, and reads one element at random from each: a fixed
// step could keep time with a pattern. Arrays of one length give the same places.
static bool read_sample(const View *numbers, unsigned count, double if_unwritten, Bytes *sample,
                        Store *store, Error *err) {
    double *values = store_keep(store, g_new(double, count));
    *sample = (Bytes){(char *)values, count * sizeof *values};
    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    IcudaScalar scalar = numbers->element.scalar;
    uint64_t length = view_count(numbers);
    for (unsigned i = 0; i < count; i++) {
        uint64_t from = length * i / count, width = length * (i + 1) / count - from;
        uint64_t address =
            view_address(numbers, from + (uint64_t)(g_rand_double(random) * (double)width));
        char bytes[SCALAR_MAX_BYTES];
        values[i] = if_unwritten;
        if (unwritten_holds(numbers->left_out, address))
            continue;
        if (!access_read(bytes, address, scalar_size(scalar), err))
            return false;
        values[i] = (double)scalar_read(scalar, bytes);
    }
    return running_may_continue(err);
}

// The numbers along one axis of a plot, and what they are of their array.
typedef struct {
    View numbers;
    const char *part;
} Coordinate;

static Coordinate lane_of(const Subject *subject, int lane) {
    const Lane *chosen = &subject->lanes.at[lane];
    return (Coordinate){lane_view(&subject->view, chosen), chosen->name};
}

static bool scatter(const Subject *subject, Coordinate x, Coordinate y, unsigned most, Error *err) {
    PreviewPicture *picture = subject->picture;
    picture->x.length = view_count(&x.numbers);
    picture->rows = 1;
    picture->columns = (unsigned)MIN(picture->x.length, most);
    g_strlcpy(picture->x_part, x.part, sizeof picture->x_part);
    g_strlcpy(picture->part, y.part, sizeof picture->part);
    return read_sample(&x.numbers, picture->columns, NAN, &picture->xs, subject->store, err) &&
           read_sample(&y.numbers, picture->columns, NAN, &picture->ys, subject->store, err);
}

static bool scatter_pairs(const Subject *subject, Error *err) {
    if (subject->lanes.count > 1)
        return scatter(subject, lane_of(subject, 0), lane_of(subject, 1), MOST_POINTS, err);
    View numbers = lane_of(subject, 0).numbers;
    if (numbers.rank != 2 || (numbers.extents[0] != 2 && numbers.extents[1] != 2))
        return error_set(err, ERROR_USAGE,
                         "%s holds no pairs: a scatter plot takes two arrays, or one that is "
                         "[n][2], [2][n] or of a type such as float2",
                         subject->label);
    int axis = numbers.extents[1] == 2;
    Coordinate x = {view_pick(&numbers, axis, 0), axis ? "[:, 0]" : "[0]"};
    Coordinate y = {view_pick(&numbers, axis, 1), axis ? "[:, 1]" : "[1]"};
    return scatter(subject, x, y, MOST_POINTS, err);
}

bool points_draw_scatter(Subject *subjects, size_t count, Error *err) {
    const Subject *first = subjects;
    if (count == 1)
        return !first->has_figures || scatter_pairs(first, err);
    for (const Subject *other = first + 1; other < subjects + count; other++) {
        if (view_count(&other->view) != view_count(&first->view))
            return error_set(
                err, ERROR_USAGE,
                "a scatter plot pairs elements, but %s has %" PRIu64 " and %s has %" PRIu64,
                first->label, view_count(&first->view), other->label, view_count(&other->view));
        if (first->has_figures && other->has_figures &&
            !scatter(other, lane_of(first, first->lane), lane_of(other, other->lane),
                     MOST_POINTS / (unsigned)(count - 1), err))
            return false;
    }
    return true;
}

bool points_draw_bars(Subject *subjects, size_t count, Error *err) {
    for (const Subject *subject = subjects; subject < subjects + count; subject++) {
        uint64_t length = view_count(&subject->view);
        if (length > MOST_BARS / count)
            return error_set(err, ERROR_USAGE,
                             "%s has %" PRIu64 " elements, and there is room for %zu bars: take a "
                             "slice, or use --plot line or hist",
                             subject->label, length, MOST_BARS / count);
        if (!subject->has_figures)
            continue;
        PreviewPicture *picture = subject->picture;
        Coordinate heights = lane_of(subject, subject->lane);
        picture->rows = 1;
        picture->columns = (unsigned)length;
        g_strlcpy(picture->part, heights.part, sizeof picture->part);
        if (!read_sample(&heights.numbers, picture->columns, 0, &picture->ys, subject->store, err))
            return false;
    }
    return true;
}
