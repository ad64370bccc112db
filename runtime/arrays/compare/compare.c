// %compare: gives its two operands one shape, and reports on their comparison.
#include <inttypes.h>
#include <math.h>

#include "runtime/arrays/access.h"
#include "runtime/arrays/compare/comparison.h"
#include "runtime/arrays/operand.h"
#include "runtime/arrays/preview/preview.h"
#include "runtime/arrays/preview/show.h"
#include "runtime/arrays/scalars.h"
#include "runtime/memory/memory.h"
#include "runtime/shared/text.h"

// What %compare says.

enum { TEXT_MAP_ROWS = 12, TEXT_MAP_COLUMNS = 64 };

static void append_index(GString *text, const View *view, uint64_t position) {
    View steps = view_dense(0, (Element){.size = 1}, view->rank, view->extents, false);
    g_string_append(text, view->rank ? " at " : "");
    for (int axis = 0; axis < view->rank; axis++)
        g_string_append_printf(text, "[%" PRIu64 "]",
                               position / (uint64_t)steps.stride_bytes[axis] % view->extents[axis]);
}

static void append_figure(GString *text, const char *before, double value) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    const char *format = value >= 100 && value < 1e9 ? "%.0f" : "%.3g"; // 1053, not 1.05e+03.
    g_string_append_printf(text, "%s%s", before,
                           g_ascii_formatd(digits, sizeof digits, format, value));
}

static void append_tolerance(GString *text, Tolerance tolerance) {
    if (tolerance.rtol == 0 && tolerance.atol == 0)
        return;
    append_figure(text, " (rtol ", tolerance.rtol);
    append_figure(text, ", atol ", tolerance.atol);
    g_string_append_c(text, ')');
}

static bool show_agreement(const Operand *operands, const Comparison *comparison, Error *err) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s and %s agree: %" PRIu64 " element%s", operands[0].label,
                    operands[1].label, comparison->count, text_plural(comparison->count));
    append_figure(text, ", largest error ", comparison->largest_error);
    if (comparison->largest_error > 0)
        append_index(text, &operands[0].view, comparison->largest_at);
    append_tolerance(text, comparison->tolerance);
    return show_figures(&(Ask){ASK_SHOW_TEXT, .show.text = text->str}, err);
}

static bool append_values(GString *text, const Operand *operands, uint64_t position, Error *err) {
    append_index(text, &operands[0].view, position);
    for (int side = 0; side < 2; side++) {
        const View *view = &operands[side].view;
        g_string_append(text, side ? " against " : ": ");
        g_autofree char *value = preview_members(&view->element, view_address(view, position), err);
        if (err->kind)
            return false;
        g_string_append(text, value ? value : view->element.type);
    }
    return true;
}

static void append_bounds(GString *text, const View *view, const Comparison *comparison) {
    g_string_append(text, "\nall within ");
    for (int axis = 0; axis < view->rank; axis++)
        g_string_append_printf(text, "%s%" PRIu64 ":%" PRIu64, axis ? ", " : "[",
                               comparison->low[axis], comparison->high[axis] + 1);
    g_string_append_c(text, ']');
}

// The share that differs of the block of `lengths` elements at `corner`, which is made of cells.
static double share_of(const View *view, const DifferenceMap *map, const uint64_t *corner,
                       const uint64_t *lengths) {
    uint64_t bottom = MIN(corner[0] + lengths[0], view->extents[0]);
    uint64_t right = MIN(corner[1] + lengths[1], view->extents[1]), differing = 0;
    for (uint64_t y = corner[0]; y < bottom; y += map->cell_lengths[0])
        for (uint64_t x = corner[1]; x < right; x += map->cell_lengths[1])
            differing +=
                map->counts[y / map->cell_lengths[0] * map->cells[1] + x / map->cell_lengths[1]];
    return (double)differing / (double)((bottom - corner[0]) * (right - corner[1]));
}

static void append_text_map(GString *text, const View *view, const DifferenceMap *map) {
    uint64_t lengths[] = {map->cell_lengths[0], map->cell_lengths[1]};
    while (view->extents[0] > lengths[0] * TEXT_MAP_ROWS)
        lengths[0] *= 2;
    while (view->extents[1] > lengths[1] * TEXT_MAP_COLUMNS)
        lengths[1] *= 2;
    if (lengths[0] * lengths[1] == 1)
        g_string_append(text, "\nwhere (# differs):");
    else
        g_string_append_printf(
            text,
            "\nwhere, in blocks of %" PRIu64 " x %" PRIu64 " (# all differ, + some):", lengths[0],
            lengths[1]);
    int digits = snprintf(NULL, 0, "%" PRIu64, view->extents[0] - 1);
    for (uint64_t y = 0; y < view->extents[0]; y += lengths[0]) {
        g_string_append_printf(text, "\n  %*" PRIu64 " ", digits, y);
        for (uint64_t x = 0; x < view->extents[1]; x += lengths[1]) {
            double share = share_of(view, map, (uint64_t[]){y, x}, lengths);
            g_string_append_c(text, share == 0 ? '.' : share < 1 ? '+' : '#');
        }
    }
}

static bool show_map(const Operand *operands, const DifferenceMap *map, Error *err) {
    const View *view = &operands[0].view;
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(double));
    for (uint64_t y = 0; y < view->extents[0]; y += map->cell_lengths[0])
        for (uint64_t x = 0; x < view->extents[1]; x += map->cell_lengths[1])
            g_array_append_vals(
                shares, &(double){share_of(view, map, (uint64_t[]){y, x}, map->cell_lengths)}, 1);
    g_autofree char *text = g_strdup_printf("Where %s and %s differ, in %% of the elements there",
                                            operands[0].label, operands[1].label);
    Differences differences = {text, view->extents[0], view->extents[1], map->cells[1],
                               LIST_OF(shares)};
    return show_figures(&(Ask){ASK_SHOW_DIFFERENCES, .show.differences = differences}, err);
}

// Whether most of the elements from `low` to `high` along `axis` differ.
static bool fills_slab(const View *view, const Comparison *comparison, int axis) {
    uint64_t places = comparison->high[axis] - comparison->low[axis] + 1;
    return comparison->differing > places * (comparison->count / view->extents[axis]) / 2;
}

// Whether they reach every side, and the middle half of each dimension agrees.
static bool lie_on_border(const Operand *operands, const Comparison *comparison, Error *err) {
    View a = operands[0].view, b = operands[1].view;
    for (int axis = 0; axis < a.rank; axis++) {
        uint64_t length = a.extents[axis], margin = length / 4;
        if (comparison->low[axis] > 0 || comparison->high[axis] < length - 1)
            return false;
        a = view_slice(&a, axis, (int64_t)margin, 1, length - 2 * margin);
        b = view_slice(&b, axis, (int64_t)margin, 1, length - 2 * margin);
    }
    g_auto(Comparison) middle = {0};
    return comparison->differing <= comparison->count - view_count(&a) &&
           comparison_run(&a, &b, comparison->tolerance, &middle, err) && !middle.differing;
}

// What to try next, or NULL. It may set `err`.
static const char *suggest(const Operand *operands, const Comparison *comparison, Error *err) {
    const View *view = &operands[0].view;
    if (comparison->nans)
        return "To find where a NaN starts, or a read of unwritten memory, run the launch under "
               "%%check.";
    for (int axis = 0; axis < view->rank; axis++) {
        uint64_t length = view->extents[axis];
        if (!fills_slab(view, comparison, axis))
            continue;
        if (comparison->high[axis] == length - 1 && comparison->low[axis] >= length - length / 2)
            return "They lie at the end. Is the grid rounded down, or a bound too tight?";
        if (comparison->low[axis] == 0 && comparison->high[axis] < length / 4)
            return "They lie at the start. Check the lower bound, and what is read before it.";
    }
    return lie_on_border(operands, comparison, err)
               ? "They lie at the edges. Check the bounds there, and that the grid is rounded up."
               : NULL;
}

// Shows one line if the two agree. Otherwise fails with a Mismatch, after showing its map.
static bool comparison_report(const Operand operands[2], const Comparison *comparison, Error *err) {
    if (comparison->differing == 0)
        return show_agreement(operands, comparison, err);
    const View *view = &operands[0].view;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s and %s differ in %" PRIu64 " of %" PRIu64 " element%s",
                    operands[0].label, operands[1].label, comparison->differing, comparison->count,
                    text_plural(comparison->count));
    append_tolerance(text, comparison->tolerance);
    if (comparison->nans)
        g_string_append_printf(text, "; %" PRIu64 " with NaN", comparison->nans);

    bool worst_is_first = comparison->worst_at == comparison->first_at;
    g_string_append(text,
                    worst_is_first && comparison->differing > 1 ? "\nworst and first" : "\nworst");
    if (!append_values(text, operands, comparison->worst_at, err))
        return false;
    if (isfinite(comparison->worst_error))
        append_figure(text, ", an error of ", comparison->worst_error);
    if (!worst_is_first &&
        !append_values(g_string_append(text, "\nfirst"), operands, comparison->first_at, err))
        return false;
    if (comparison->differing > 1 && comparison->differing < comparison->count)
        append_bounds(text, view, comparison);
    const char *advice = suggest(operands, comparison, err);
    if (err->kind)
        return false;
    if (advice)
        g_string_append_printf(text, "\n%s", advice);
    if (comparison->map.counts) {
        append_text_map(text, view, &comparison->map);
        if (!show_map(operands, &comparison->map, err))
            return false;
    }
    return error_set(err, ERROR_MISMATCH, "%s", text->str);
}

// The operands

static bool read_tolerance(const char *option, IcudaExtent given, double *value, Error *err) {
    *value = given.is_left_out ? TOLERANCE_DEFAULT : (double)given.value;
    return given.is_left_out || (*value >= 0 && isfinite(*value)) ||
           error_set(err, ERROR_USAGE, "%%compare: %s must be finite and at least 0, not %g",
                     option, *value);
}

static bool is_host_pointer(const IcudaOperand *given) {
    return !given->is_sized && given->index_count == 0 &&
           !access_is_on_device((uintptr_t)given->address);
}

// How many of `element` make one of `whole`: the lanes, where plain numbers stand for vectors.
static uint64_t lanes_in(const Element *whole, IcudaScalar scalar, int lanes) {
    return scalar != ICUDA_OPAQUE && lanes == 1 ? (uint64_t)whole->lanes : 1;
}

// A host pointer is taken to hold as much as the other operand.
static bool resolve_both(IcudaOperand *given, Operand *operands, Error *err) {
    bool is_pinned = memory_find((uintptr_t)given[1].address);
    int first = is_host_pointer(&given[0]) && (!is_host_pointer(&given[1]) || is_pinned);
    if (!operand_resolve(&given[first], &operands[first], err))
        return false;
    const View *known = &operands[first].view;
    IcudaOperand *other = &given[!first];
    if (is_host_pointer(other) && other->address && known->rank > 0) {
        other->is_sized = true;
        other->extents[0] = view_count(known) *
                            lanes_in(&known->element, other->element.scalar, other->element.lanes);
        for (int axis = 1; axis < other->rank; axis++)
            other->extents[0] /= MAX(other->extents[axis], 1);
    }
    return operand_resolve(other, &operands[!first], err);
}

// One value is repeated. A flat array is read as the other's memory is laid out, so that a copy
// made with cudaMemcpy agrees.
static View spread(const View *plain, const View *shaped) {
    View view = view_dense(plain->base, (Element){.size = 1}, shaped->rank, shaped->extents,
                           view_is_column_major(shaped));
    view.element = plain->element;
    for (int axis = 0; axis < view.rank; axis++)
        view.stride_bytes[axis] *= plain->rank ? plain->stride_bytes[0] : 0;
    return view;
}

// Against plain numbers, a vector's lanes are one more dimension.
static void unfold_lanes(View *vectors, const View *other) {
    Element *element = &vectors->element;
    uint64_t lanes = lanes_in(element, other->element.scalar, other->element.lanes);
    if (lanes < 2 || vectors->rank == ALLOCATION_MAX_RANK ||
        view_count(vectors) * lanes != view_count(other))
        return;
    element->size = scalar_size(element->scalar);
    element->lanes = 1;
    vectors->extents[vectors->rank] = lanes;
    vectors->stride_bytes[vectors->rank++] = (int64_t)element->size;
}

static bool match_shapes(Operand *operands, Error *err) {
    View *a = &operands[0].view, *b = &operands[1].view;
    g_autofree char *left = view_spell(a), *right = view_spell(b);
    unfold_lanes(a, b);
    unfold_lanes(b, a);
    View *plain = a->rank < b->rank ? a : b, *shaped = plain == a ? b : a;
    if (plain->rank == 0 || (plain->rank == 1 && view_count(a) == view_count(b)))
        *plain = spread(plain, shaped);
    return view_has_shape_of(a, b) ||
           error_set(err, ERROR_MISMATCH, "the shapes differ: %s is %s, and %s is %s",
                     operands[0].label, left, operands[1].label, right);
}

static bool compare(IcudaOperand *given, IcudaExtent rtol, IcudaExtent atol, Site site,
                    Error *err) {
    Tolerance tolerance;
    Operand operands[2];
    g_auto(Comparison) comparison = {0};
    if (!read_tolerance("--rtol", rtol, &tolerance.rtol, err) ||
        !read_tolerance("--atol", atol, &tolerance.atol, err) ||
        !resolve_both(given, operands, err))
        return false;
    operand_warn_of_unwritten(operands, 2, site);
    return match_shapes(operands, err) &&
           comparison_run(&operands[0].view, &operands[1].view, tolerance, &comparison, err) &&
           comparison_report(operands, &comparison, err);
}

void icuda_compare(IcudaOperand a, IcudaOperand b, IcudaExtent rtol, IcudaExtent atol) {
    Error err = {0};
    if (compare((IcudaOperand[]){a, b}, rtol, atol, SITE_OF_CALLER(), &err))
        return;
    if (err.kind == ERROR_MISMATCH || err.kind == ERROR_USAGE)
        running_add_place(&err, SITE_OF_CALLER());
    running_fail(&err);
}
