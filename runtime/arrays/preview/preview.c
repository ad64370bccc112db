#include "runtime/arrays/preview/preview.h"

#include <string.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/preview/drawing.h"
#include "runtime/arrays/preview/show.h"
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
    const Lanes *lanes = &subject->lanes;
    if (lanes->count == 0)
        return true;
    preview->values = store_keep_json(subject->store, corners(view, lanes, choose_edge(view), err));
    if (!preview->values || !subject->has_figures)
        return preview->values != NULL;
    LaneFigures *figures = store_keep(subject->store, g_new(LaneFigures, lanes->count));
    for (int lane = 0; lane < lanes->count; lane++)
        figures[lane] =
            describe_lane(view, &lanes->at[lane], &subject->summaries[lane], subject->store);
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

// Points the subject at a copy on the host, unless it is to be summarised where it lies.
static bool bring_near(Subject *subject, Error *err) {
    View *view = &subject->view;
    if (!access_is_on_device(view->base))
        return true;
    uint64_t low, bytes;
    view_span(view, &low, &bytes);
    if (bytes > COPY_LIMIT_BYTES && is_aligned(view, &subject->lanes))
        return true;
    if (bytes > COPY_LIMIT_BYTES && !is_struct(view))
        return error_set(err, ERROR_INVALID_ACCESS, "this pointer is misaligned for %s",
                         view->element.type);

    char *copy = store_keep(subject->store, g_try_malloc(bytes));
    if (!copy)
        return error_set(err, ERROR_OUT_OF_MEMORY, "the host has no room to preview %s",
                         subject->label);
    uint64_t shift = (uintptr_t)copy - low;
    view->base += shift;
    if (subject->unwritten.stretches)
        ARRAY_EACH (Stretch, stretch, subject->unwritten.stretches)
            *stretch = (Stretch){stretch->begin + shift, stretch->end + shift};
    return access_read(copy, low, bytes, err);
}

static Preview describe(const Operand *operand, const Unwritten *unwritten, Store *store) {
    const View *view = &operand->view;
    const Allocation *allocation = memory_find(view->base);
    Preview preview = {operand->label,
                       view->element.type,
                       view->element.size,
                       view_count(view) * view->element.size,
                       view->rank,
                       .device = operand->ordinal,
                       .column_major = view_count(view) > 0 && view_is_column_major(view),
                       .pitch = allocation && view->rank == 2 ? allocation->pitch : 0,
                       .unwritten_count = unwritten->count};
    memcpy(preview.shape, view->extents, sizeof preview.shape);
    if (unwritten->count)
        preview.unwritten = store_keep(store, unwritten_describe(unwritten, operand->label));
    return preview;
}

static bool prepare(const Operand *operand, Preview *preview, Subject *subject, Store *store,
                    Error *err) {
    const View *view = &operand->view;
    *subject = (Subject){operand->label, *view, view_find_unwritten(view), .store = store,
                         .picture = &preview->picture};
    subject->view.left_out = subject->unwritten.stretches;
    *preview = describe(operand, &subject->unwritten, store);
    if (preview->bytes > 0 && !lanes_find(&view->element, &subject->lanes, err))
        return false;
    subject->has_figures = subject->lanes.count > 0 && subject->unwritten.count < view_count(view);
    return subject->lanes.count == 0 || bring_near(subject, err);
}

static bool show_as_one(const Operand *operands, size_t count, const char *plot, Ask ask,
                        Error *err) {
    g_auto(Store) store = {0};
    g_autofree Preview *previews = g_new0(Preview, count);
    g_autofree Subject *subjects = g_new0(Subject, count);
    uint64_t copied = access_bytes_to_host();
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = prepare(&operands[i], &previews[i], &subjects[i], &store, err);
    ok = ok && drawing_make(subjects, count, plot, err);
    for (size_t i = 0; i < count; i++) {
        ok = ok && add_numbers(&previews[i], &subjects[i], err);
        unwritten_clear(&subjects[i].unwritten);
    }
    previews->bytes_to_host = access_bytes_to_host() - copied;
    ask.show.previews.at = previews;
    ask.show.previews.count = count;
    return ok && show_figures(&ask, err);
}

bool preview_show(const Operand *operands, size_t count, const char *plot, bool is_result,
                  const char *frame, Error *err) {
    size_t together = count;
    for (size_t i = 0; i < count; i++)
        if (!drawing_can_overlay(plot, &operands[i].view))
            together = 1;
    Ask ask = {ASK_SHOW_PREVIEW, .show = {.is_result = is_result, .frame = frame}};
    for (size_t i = 0; i < count; i += together)
        if (!show_as_one(operands + i, together, plot, ask, err))
            return false;
    return true;
}
