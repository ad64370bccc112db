#include "runtime/arrays/compare/comparison_report.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/arrays/preview/preview.h"
#include "runtime/arrays/preview/show.h"
#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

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
    return show_display(json_pack("{s:s, s:o}", "kind", "value", "text", json_text(text->str)),
                        err);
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
    json_t *shares = json_array();
    for (uint64_t y = 0; y < view->extents[0]; y += map->cell_lengths[0])
        for (uint64_t x = 0; x < view->extents[1]; x += map->cell_lengths[1])
            json_array_append_new(
                shares, json_real(share_of(view, map, (uint64_t[]){y, x}, map->cell_lengths)));
    g_autofree char *text = g_strdup_printf("Where %s and %s differ, in %% of the elements there",
                                            operands[0].label, operands[1].label);
    return show_display(json_pack("{s:s, s:o, s:I, s:I, s:I, s:o}", "kind", "differences", "text",
                                  json_text(text), "height", (json_int_t)view->extents[0], "width",
                                  (json_int_t)view->extents[1], "columns",
                                  (json_int_t)map->cells[1], "shares", shares),
                        err);
}

bool comparison_report(const Operand operands[2], const Comparison *comparison, Error *err) {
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
    if (comparison->map.counts) {
        append_text_map(text, view, &comparison->map);
        if (!show_map(operands, &comparison->map, err))
            return false;
    }
    return error_set(err, ERROR_MISMATCH, "%s", text->str);
}
