#include "runtime/arrays/preview/preview.h"

#include "runtime/arrays/access.h"
#include "runtime/arrays/preview/picture.h"
#include "runtime/device/device.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/json.h"

enum {
    WHOLE_COUNT = 256,      // An array of up to this many elements shows them all,
    WHOLE_STRUCT_COUNT = 8, // or this many structs.
    INNER_EDGE = 3,         // Otherwise, this many at each end of the last two axes,
    OUTER_EDGE = 1,         // and this many of the others.
    // Up to this span one copy is quicker than a launch, and needs no compiler.
    COPY_LIMIT_BYTES = 256 << 10,
    INTERPRETED_COPY_LIMIT_BYTES = 32 << 20,
};

static json_t *take_text(GString *text) {
    json_t *json = json_text(text->str);
    g_string_free(text, true);
    return json;
}

static bool is_struct(const View *view) {
    return view->element.scalar == ICUDA_OPAQUE;
}

// "1", "(1, 2)" or "{id: 1, pos.x: 2}".
static json_t *element_text(const View *view, const Lanes *lanes, Error *err) {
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

static json_t *number_text(void (*append)(GString *, IcudaScalar, long double), IcudaScalar scalar,
                           long double value) {
    GString *text = g_string_new(NULL);
    append(text, scalar, value);
    return take_text(text);
}

static json_t *indices_of(const View *view, uint64_t position) {
    json_t *indices = json_array();
    for (int axis = view->rank - 1; axis >= 0; position /= view->extents[axis--])
        json_array_insert_new(indices, 0,
                              json_integer((json_int_t)(position % view->extents[axis])));
    return indices;
}

static json_t *describe_lane(const View *view, const Lane *which, const Summary *summary) {
    IcudaScalar scalar = which->scalar;
    json_t *lane =
        json_pack("{s:o, s:I, s:I}", "name", json_text(which->name), "nans",
                  (json_int_t)summary->nans, "infinities", (json_int_t)summary->infinities);
    if (summary->nans)
        json_object_set_new(lane, "first_nan", indices_of(view, summary->first_nan));
    if (summary->infinities)
        json_object_set_new(lane, "first_infinity", indices_of(view, summary->first_infinity));
    if (!summary->finite)
        return lane;
    long double mean = CLAMP(summary->sum / summary->finite, summary->min, summary->max);
    bool is_constant = summary->min == summary->max && scalar != ICUDA_BOOL;
    json_object_set_new(lane, "min", number_text(scalar_append, scalar, summary->min));
    json_object_set_new(lane, "max", number_text(scalar_append, scalar, summary->max));
    json_object_set_new(
        lane, "mean", number_text(is_constant ? scalar_append : scalar_append_mean, scalar, mean));
    json_object_set_new(lane, "sum", number_text(scalar_append_sum, scalar, summary->sum));
    return lane;
}

static bool add_numbers(json_t *preview, const Subject *subject, Error *err) {
    const View *view = &subject->view;
    const Lanes *lanes = subject->lanes;
    Summary summaries[LANES_LIMIT];
    if (!picture_add(preview, subject, summaries, err) ||
        json_object_set_new(preview, "values", corners(view, lanes, choose_edge(view), err)) != 0)
        return false;
    json_t *described = json_array();
    for (int lane = 0; lane < lanes->count; lane++)
        json_array_append_new(described, describe_lane(view, &lanes->at[lane], &summaries[lane]));
    json_object_set_new(preview, "lanes", described);
    if (lanes->left_out)
        json_object_set_new(preview, "lanes_left_out", json_integer((json_int_t)lanes->left_out));
    return true;
}

// A kernel can load only those numbers of a packed struct that are aligned in every element.
static bool is_aligned(const View *view, const Lanes *lanes) {
    for (const Lane *lane = lanes->at; lane < lanes->at + lanes->count; lane++)
        if (((view->base + lane->offset) | view->element.size) % scalar_size(lane->scalar))
            return false;
    return true;
}

static bool add_contents(json_t *preview, const Operand *operand, const char *plot, Error *err) {
    const View *view = &operand->view;
    uint64_t low, bytes;
    view_span(view, &low, &bytes);
    Lanes lanes = {0};
    if (bytes > 0 && !lanes_find(&view->element, &lanes, err))
        return false;
    if (lanes.count == 0)
        return true;
    Subject subject = {operand->label, plot, *view, &lanes};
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
    subject.view.base = (uintptr_t)copy + (view->base - low);
    return access_read(copy, low, bytes, err) && add_numbers(preview, &subject, err);
}

json_t *preview_gather(const Operand *operand, const char *plot, Error *err) {
    const View *view = &operand->view;
    uint64_t bytes = view_count(view) * view->element.size;
    bool column_major = view_count(view) > 0 && view_is_column_major(view);
    json_auto_t *preview = json_pack(
        "{s:s, s:o, s:o, s:I, s:o, s:I, s:i, s:b}", "kind", "array", "name",
        json_text(operand->label), "element", json_text(view->element.type), "element_bytes",
        (json_int_t)view->element.size, "shape", view_shape(view), "bytes", (json_int_t)bytes,
        "device", operand->ordinal, "column_major", column_major);
    const Allocation *allocation = memory_find(view->base);
    if (allocation && allocation->pitch && view->rank == 2)
        json_object_set_new(preview, "pitch", json_integer((json_int_t)allocation->pitch));
    uint64_t copied = access_bytes_to_host();
    if (!add_contents(preview, operand, plot, err))
        return NULL;
    copied = access_bytes_to_host() - copied;
    json_object_set_new(preview, "bytes_to_host", json_integer((json_int_t)copied));
    return json_incref(preview);
}
