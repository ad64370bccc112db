#include "runtime/arrays/view.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/base/variables.h"

// A type that a block defines is known to the compiler by the function of its step.
Element element_from_cell(const IcudaElement *given) {
    g_autofree char *type = variables_spell_type(given->type_name, false);
    if (strstr(type, "icuda_")) {
        g_auto(GStrv) parts = g_regex_split_simple(
            "icuda_step_\\d+\\(void\\*\\)::|icuda_v\\d+::", type, G_REGEX_RAW, 0);
        g_free(type);
        type = g_strjoinv("", parts);
    }
    return (Element){g_intern_string(type), given->size, given->scalar, given->lanes,
                     given->type_name};
}

View view_dense(uint64_t base, Element element, int rank, const uint64_t *extents,
                bool column_major) {
    View view = {.base = base, .element = element, .rank = rank};
    uint64_t stride = element.size;
    for (int step = 0; step < rank; step++) {
        int axis = column_major ? step : rank - 1 - step;
        view.extents[axis] = extents[axis];
        view.stride_bytes[axis] = (int64_t)stride;
        stride *= extents[axis];
    }
    return view;
}

static View pitched_view(const Allocation *allocation, Element element) {
    const ArrayLayout *layout = &allocation->layout;
    uint64_t height = layout->rank == 2 ? layout->shape[0] : allocation->size / allocation->pitch;
    uint64_t width_bytes =
        layout->rank == 2 ? layout->shape[1] * layout->element_size : allocation->pitch;
    return (View){
        .base = allocation->address,
        .element = element,
        .rank = 2,
        .extents = {height, width_bytes / element.size},
        .stride_bytes = {(int64_t)allocation->pitch, (int64_t)element.size},
    };
}

View view_of_allocation(const Allocation *allocation, uint64_t address, Element element) {
    const ArrayLayout *layout = &allocation->layout;
    bool at_start = address == allocation->address;
    bool is_typed = at_start && layout->rank > 0 && layout->type[0];

    if (element.size == 0 && is_typed)
        element =
            (Element){layout->type, layout->element_size, layout->scalar, layout->lanes, NULL};
    if (element.size == 0)
        element = (Element){"unsigned char", 1, ICUDA_U8, 1, NULL};

    if (at_start && allocation->pitch)
        return pitched_view(allocation, element);
    if (is_typed && element.size == layout->element_size)
        return view_dense(address, element, layout->rank, layout->shape, layout->column_major);
    uint64_t length = (allocation->address + allocation->size - address) / element.size;
    return view_dense(address, element, 1, &length, false);
}

View view_cut_to_fit(const View *view, const Allocation *allocation) {
    View row = view_pick(view, 0, 0), part = *view;
    uint64_t row_bytes = view_count(&row) * view->element.size;
    uint64_t room = allocation->address + allocation->size - view->base;
    part.extents[0] = row_bytes ? MIN(view->extents[0], room / row_bytes) : 0;
    return part;
}

uint64_t view_count(const View *view) {
    uint64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count *= view->extents[axis];
    return count;
}

bool view_is_column_major(const View *view) {
    return view->rank > 1 && ABS(view->stride_bytes[0]) < ABS(view->stride_bytes[view->rank - 1]);
}

bool view_has_shape_of(const View *view, const View *other) {
    return view->rank == other->rank &&
           memcmp(view->extents, other->extents, view->rank * sizeof *view->extents) == 0;
}

uint64_t view_address(const View *view, uint64_t position) {
    uint64_t address = view->base;
    for (int axis = view->rank - 1; axis >= 0; position /= view->extents[axis--])
        address += position % view->extents[axis] * (uint64_t)view->stride_bytes[axis];
    return address;
}

void view_span(const View *view, uint64_t *low, uint64_t *bytes) {
    *low = view->base;
    *bytes = view_count(view) ? view->element.size : 0;
    for (int axis = 0; *bytes && axis < view->rank; axis++) {
        uint64_t reach = (view->extents[axis] - 1) * (uint64_t)ABS(view->stride_bytes[axis]);
        *bytes += reach;
        if (view->stride_bytes[axis] < 0)
            *low -= reach;
    }
}

View view_pick(const View *view, int axis, uint64_t index) {
    View part = *view;
    part.base += index * (uint64_t)view->stride_bytes[axis];
    for (part.rank--; axis < part.rank; axis++) {
        part.extents[axis] = view->extents[axis + 1];
        part.stride_bytes[axis] = view->stride_bytes[axis + 1];
    }
    return part;
}

View view_slice(const View *view, int axis, int64_t start, int64_t step, uint64_t count) {
    View part = *view;
    part.extents[axis] = count;
    if (count > 0)
        part.base += (uint64_t)(start * view->stride_bytes[axis]);
    if (count > 1)
        part.stride_bytes[axis] *= step;
    return part;
}

Lattice view_lattice(const View *view) {
    Lattice lattice = {.base = view->base, .element_bytes = view->element.size, .rank = view->rank};
    memcpy(lattice.extents, view->extents, view->rank * sizeof *view->extents);
    memcpy(lattice.stride_bytes, view->stride_bytes, view->rank * sizeof *view->stride_bytes);
    return lattice;
}

Unwritten view_find_unwritten(const View *view) {
    Lattice lattice = view_lattice(view);
    return unwritten_find(&lattice);
}

char *view_spell(const View *view) {
    GString *text = g_string_new(view->element.type);
    for (int axis = 0; axis < view->rank; axis++)
        g_string_append_printf(text, "[%" PRIu64 "]", view->extents[axis]);
    return g_string_free(text, false);
}

// Indices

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

bool view_apply_indices(const char *label, const IcudaIndex *indices, int count, View *view,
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
