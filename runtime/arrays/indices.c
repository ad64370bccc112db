#include "runtime/arrays/indices.h"

#include <math.h>

// A backward slice runs from length - 1 to just before 0.
static long double place_of(IcudaExtent bound, long double fallback, long double length,
                            bool backward) {
    if (bound.is_left_out)
        return fallback;
    long double place = bound.value < 0 ? bound.value + length : bound.value;
    return CLAMP(place, 0 - backward, length - backward);
}

static View apply_slice(const View *view, int axis, const IcudaIndex *slice) {
    long double length = view->extents[axis];
    long double step = slice->step.is_left_out ? 1 : slice->step.value;
    bool backward = step < 0;
    long double start = place_of(slice->start, backward ? length - 1 : 0, length, backward);
    long double stop = place_of(slice->stop, backward ? -1 : length, length, backward);
    long double count = fmaxl(ceill((stop - start) / step), 0);
    return view_slice(view, axis, (int64_t)start, (int64_t)fminl(step, length), (uint64_t)count);
}

bool indices_apply(const char *label, const IcudaIndex *indices, int count, View *view,
                   Error *err) {
    g_autofree char *whole = view_spell(view);
    int rank = view->rank;
    if (count > rank)
        return error_set(err, ERROR_USAGE, "%s has %d indices, but the array is %s", label, count,
                         whole);

    for (int i = 0, axis = 0; i < count; i++) {
        const IcudaIndex *index = &indices[i];
        long double place = index->start.value, length = view->extents[axis];
        if (index->is_slice && !index->step.is_left_out && index->step.value == 0)
            return error_set(err, ERROR_USAGE, "%s: the step of a slice cannot be 0", label);
        if (index->is_slice) {
            *view = apply_slice(view, axis++, index);
        } else if (place >= -length && place < length) {
            *view = view_pick(view, axis, (uint64_t)(place < 0 ? place + length : place));
        } else {
            error_set(err, ERROR_USAGE, "%s: index %.0Lf is out of range for dimension %d of %s",
                      label, place, i, whole);
            if (count == 1 && rank > 1)
                error_add_line(err, "On a last line, one index picks a row. For the element that "
                                    "code would get, write *(name + index).");
            return false;
        }
    }
    return true;
}
