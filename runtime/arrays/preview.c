#include "runtime/arrays/preview.h"

#include "runtime/arrays/access.h"
#include "runtime/arrays/reduction.h"
#include "runtime/base/json.h"

enum {
    WHOLE_COUNT = 256, // An array of up to this many elements shows them all.
    INNER_EDGE = 3,    // Otherwise, this many at each end of the last two axes,
    OUTER_EDGE = 1,    // and this many of the others.
};

static json_t *take_text(GString *text) {
    json_t *json = json_string(text->str);
    g_string_free(text, true);
    return json;
}

static json_t *element_text(const View *view, Error *err) {
    const Element *element = &view->element;
    char bytes[SCALAR_MAX_LANES * SCALAR_MAX_BYTES];
    if (!access_read(bytes, view->base, (size_t)element->lanes * scalar_size(element->scalar), err))
        return NULL;
    GString *text = g_string_new(NULL);
    scalar_append_lanes(text, element->scalar, element->lanes, bytes);
    return take_text(text);
}

static json_t *corners(const View *view, bool whole, Error *err) {
    if (view->rank == 0)
        return element_text(view, err);
    uint64_t length = view->extents[0];
    uint64_t edge = view->rank > 2 ? OUTER_EDGE : INNER_EDGE;
    json_t *list = json_array();
    for (uint64_t index = 0; index < length; index++) {
        if (!whole && index == edge && length > 2 * edge) {
            json_array_append_new(list, json_null());
            index = length - edge;
        }
        View row = view_pick(view, 0, index);
        json_t *part = corners(&row, whole, err);
        if (!part) {
            json_decref(list);
            return NULL;
        }
        json_array_append_new(list, part);
    }
    return list;
}

static json_t *number_text(void (*append)(GString *, IcudaScalar, long double), IcudaScalar scalar,
                           long double value) {
    GString *text = g_string_new(NULL);
    append(text, scalar, value);
    return take_text(text);
}

static json_t *describe_lane(IcudaScalar scalar, const Summary *summary) {
    json_t *lane = json_pack("{s:I, s:I}", "nans", (json_int_t)summary->nans, "infinities",
                             (json_int_t)summary->infinities);
    if (!summary->finite)
        return lane;
    long double mean = CLAMP(summary->sum / summary->finite, summary->min, summary->max);
    bool is_constant = summary->min == summary->max && scalar != ICUDA_BOOL;
    json_object_set_new(lane, "min", number_text(scalar_append, scalar, summary->min));
    json_object_set_new(lane, "max", number_text(scalar_append, scalar, summary->max));
    json_object_set_new(
        lane, "mean", number_text(is_constant ? scalar_append : scalar_append_mean, scalar, mean));
    return lane;
}

static bool add_numbers(json_t *preview, const View *view, int ordinal, Error *err) {
    Summary summaries[SCALAR_MAX_LANES];
    if (!access_is_on_device(view->base))
        summary_on_host(view, summaries);
    else if (!reduction_run(view, ordinal, summaries, err))
        return false;

    json_t *values = corners(view, view_count(view) <= WHOLE_COUNT, err);
    if (!values)
        return false;
    json_t *lanes = json_array();
    for (int lane = 0; lane < view->element.lanes; lane++)
        json_array_append_new(lanes, describe_lane(view->element.scalar, &summaries[lane]));
    json_object_set_new(preview, "values", values);
    json_object_set_new(preview, "lanes", lanes);
    return true;
}

// One small copy is quicker than a launch, and needs no compiler.
static bool add_contents(json_t *preview, const View *view, int ordinal, Error *err) {
    uint64_t low, bytes;
    view_span(view, &low, &bytes);
    if (bytes == 0 || view->element.scalar == ICUDA_OPAQUE)
        return true;
    if (bytes > PREVIEW_COPY_LIMIT_BYTES)
        return add_numbers(preview, view, ordinal, err);
    g_autofree char *copy = g_malloc(bytes);
    View copied = *view;
    copied.base = (uintptr_t)copy + (view->base - low);
    return access_read(copy, low, bytes, err) && add_numbers(preview, &copied, ordinal, err);
}

json_t *preview_gather(const char *name, const View *view, int ordinal, Error *err) {
    uint64_t bytes = view_count(view) * view->element.size;
    bool column_major = view->rank > 1 && view_count(view) > 0 &&
                        ABS(view->stride_bytes[0]) < ABS(view->stride_bytes[view->rank - 1]);
    json_t *preview =
        json_pack("{s:s, s:o, s:o, s:I, s:o, s:I, s:i, s:b}", "kind", "array", "name",
                  json_text(name), "element", json_text(view->element.type), "element_bytes",
                  (json_int_t)view->element.size, "shape", view_shape(view), "bytes",
                  (json_int_t)bytes, "device", ordinal, "column_major", column_major);
    if (add_contents(preview, view, ordinal, err))
        return preview;
    json_decref(preview);
    return NULL;
}
