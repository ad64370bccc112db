#include "kernel/display/array_text.h"

#include <glib.h>
#include <string.h>

#include "runtime/shared/text.h"

enum { LINE_WIDTH = 100, STATISTICS_WIDTH = 80, VALUES_LIMIT_BYTES = 8000 };

typedef struct {
    GString *text;
    int rank;
    int width; // Of the widest value.
} Grid;

char *array_text_shape(const uint64_t *shape, int rank) {
    GString *text = g_string_new(NULL);
    for (int axis = 0; axis < rank; axis++)
        g_string_append_printf(text, "[%" G_GUINT64_FORMAT "]", shape[axis]);
    return g_string_free(text, false);
}

static int widest(const json_t *values) {
    int width = (int)json_string_length(values);
    for (size_t i = 0; i < json_array_size(values); i++) {
        int inner = widest(json_array_get(values, i));
        width = MAX(width, inner);
    }
    return width;
}

// Values so wide, as most structs are, have a line each, and are not padded.
static bool is_one_column(const Grid *grid) {
    return 2 * (grid->width + 1 + grid->rank) > LINE_WIDTH;
}

// What comes after an item of a list at `depth`. Rows have a line each, and planes a blank line
// between them.
static void append_separator(const Grid *grid, int depth) {
    GString *text = g_string_append_c(grid->text, ',');
    int column = (int)strlen(strrchr(text->str, '\n') + 1);
    int breaks = grid->rank - 1 - depth;
    if (breaks == 0 && !is_one_column(grid) && column + 1 + grid->width + grid->rank <= LINE_WIDTH)
        g_string_append_c(text, ' ');
    else
        g_string_append_printf(text, "%s%*s", breaks > 1 ? "\n\n" : "\n", depth + 1, "");
}

// How many values to drop on each side of a row's "...", so that the row keeps to one line.
static size_t surplus(const Grid *grid, const json_t *list) {
    size_t side = json_array_size(list) / 2;
    bool is_cut_row =
        json_is_string(json_array_get(list, 0)) && json_is_null(json_array_get(list, side));
    if (!is_cut_row || grid->rank == 1)
        return 0;
    int room = LINE_WIDTH - 2 * grid->rank - (int)strlen("...,");
    size_t fitting = (size_t)(room / (2 * (grid->width + 2)));
    return fitting > 0 && fitting < side ? side - fitting : 0;
}

static void append_values(const Grid *grid, const json_t *values, int depth) {
    if (json_is_string(values)) {
        g_string_append_printf(grid->text, "%*s", is_one_column(grid) ? 0 : grid->width,
                               json_string_value(values));
    } else if (json_is_array(values)) {
        g_string_append_c(grid->text, '[');
        size_t middle = json_array_size(values) / 2, dropped = surplus(grid, values);
        for (size_t i = 0; i < json_array_size(values); i++) {
            if (i != middle && i + dropped >= middle && i <= middle + dropped)
                continue;
            if (i > 0)
                append_separator(grid, depth);
            append_values(grid, json_array_get(values, i), depth + 1);
        }
        g_string_append_c(grid->text, ']');
    } else {
        g_string_append(grid->text, "...");
    }
}

static void append_count(GString *text, const char *what, uint64_t count, const uint64_t *at,
                         int rank) {
    if (count == 0)
        return;
    g_autofree char *first = array_text_shape(at, rank);
    g_string_append_printf(text, "; %" G_GUINT64_FORMAT " %s%s at %s", count, what,
                           count > 1 ? ", the first" : "", first);
}

static void append_statistics(GString *text, const LaneFigures *lane, int rank) {
    const char *name = lane->name;
    g_string_append_printf(text, "\n%s%s", name, *name ? ": " : "");
    if (lane->min)
        g_string_append_printf(text, "min %s, max %s, mean %s, sum %s%s", lane->min, lane->max,
                               lane->mean, lane->sum,
                               lane->nans || lane->infinities ? " of the finite values" : "");
    else
        g_string_append(text, "no finite values");
    size_t counts_at = text->len;
    append_count(text, "NaN", lane->nans, lane->first_nan, rank);
    append_count(text, "infinite", lane->infinities, lane->first_infinity, rank);
    // The counts must not scroll out of sight.
    if (text->len > counts_at && strlen(strrchr(text->str, '\n') + 1) > STATISTICS_WIDTH)
        text->str[counts_at + 1] = '\n';
}

static void append_heading(GString *text, const Preview *preview) {
    g_autofree char *shape = array_text_shape(preview->shape, preview->rank);
    g_autofree char *size = text_bytes(preview->bytes);
    g_string_append_printf(text, "%s: %s%s, %s", preview->name, preview->element, shape,
                           preview->column_major ? "column-major, " : "");
    if (preview->pitch)
        g_string_append_printf(text, "pitch %lld bytes, ", (long long)preview->pitch);
    int device = preview->device;
    if (device < 0)
        g_string_append_printf(text, "%s on the host", size);
    else
        g_string_append_printf(text, "%s on device %d", size, device);
}

// Wide structs in many dimensions would fill the notebook, so the middle lines go.
static void shorten(GString *text) {
    if (text->len <= VALUES_LIMIT_BYTES)
        return;
    const char *from = memrchr(text->str, '\n', VALUES_LIMIT_BYTES / 2);
    const char *to = strchr(text->str + text->len - VALUES_LIMIT_BYTES / 2, '\n');
    gssize start = from ? from - text->str : (gssize)strcspn(text->str, "\n");
    g_string_erase(text, start, to ? to - text->str - start : -1);
    g_string_insert(text, start, "\n ...");
}

char *array_text(const Preview *preview) {
    GString *text = g_string_new(NULL);
    append_heading(text, preview);

    const json_t *values = preview->values;
    if (values) {
        Grid grid = {g_string_append_c(text, '\n'), preview->rank, widest(values)};
        append_values(&grid, values, 0);
        shorten(text);
    } else if (preview->bytes > 0) {
        g_autofree char *each = text_bytes(preview->element_bytes);
        g_string_append_printf(text, "\neach element is %s", each);
    } else {
        g_string_append(text, "\n[]");
    }

    LIST_EACH (LaneFigures, lane, preview->lanes)
        append_statistics(text, lane, preview->rank);
    uint64_t left_out = preview->lanes_left_out;
    if (left_out)
        g_string_append_printf(text, "\n... and %llu more member%s", (unsigned long long)left_out,
                               text_plural(left_out));
    uint64_t unwritten = preview->unwritten_count;
    if (unwritten)
        g_string_append_printf(text, "\n%s: %llu element%s%s%s", preview->unwritten,
                               (unsigned long long)unwritten, text_plural(unwritten),
                               values ? ", shown as ?" : "",
                               preview->lanes.count ? " and left out of the figures" : "");
    return g_string_free(text, false);
}
