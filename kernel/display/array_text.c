#include "kernel/display/array_text.h"

#include <glib.h>
#include <string.h>

#include "runtime/shared/json.h"
#include "runtime/shared/text.h"

enum { LINE_WIDTH = 100, STATISTICS_WIDTH = 80, VALUES_LIMIT_BYTES = 8000 };

typedef struct {
    GString *text;
    int rank;
    int width; // Of the widest value.
} Grid;

char *array_text_shape(const json_t *shape) {
    GString *text = g_string_new(NULL);
    for (size_t axis = 0; axis < json_array_size(shape); axis++)
        g_string_append_printf(text, "[%lld]", json_integer_value(json_array_get(shape, axis)));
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

static void append_count(GString *text, const json_t *lane, const char *what, const char *count_key,
                         const char *first_key) {
    long long count = json_get_int(lane, count_key);
    if (count == 0)
        return;
    g_autofree char *first = array_text_shape(json_object_get(lane, first_key));
    g_string_append_printf(text, "; %lld %s%s at %s", count, what, count > 1 ? ", the first" : "",
                           first);
}

static void append_statistics(GString *text, const json_t *lane) {
    const char *name = json_get_string(lane, "name");
    g_string_append_printf(text, "\n%s%s", name, *name ? ": " : "");
    if (json_object_get(lane, "min"))
        g_string_append_printf(text, "min %s, max %s, mean %s, sum %s%s",
                               json_get_string(lane, "min"), json_get_string(lane, "max"),
                               json_get_string(lane, "mean"), json_get_string(lane, "sum"),
                               json_get_int(lane, "nans") || json_get_int(lane, "infinities")
                                   ? " of the finite values"
                                   : "");
    else
        g_string_append(text, "no finite values");
    size_t counts_at = text->len;
    append_count(text, lane, "NaN", "nans", "first_nan");
    append_count(text, lane, "infinite", "infinities", "first_infinity");
    // The counts must not scroll out of sight.
    if (text->len > counts_at && strlen(strrchr(text->str, '\n') + 1) > STATISTICS_WIDTH)
        text->str[counts_at + 1] = '\n';
}

static void append_heading(GString *text, const json_t *preview) {
    g_autofree char *shape = array_text_shape(json_object_get(preview, "shape"));
    g_autofree char *size = text_bytes((uint64_t)json_get_int(preview, "bytes"));
    g_string_append_printf(text, "%s: %s%s, %s", json_get_string(preview, "name"),
                           json_get_string(preview, "element"), shape,
                           json_get_bool(preview, "column_major") ? "column-major, " : "");
    if (json_object_get(preview, "pitch"))
        g_string_append_printf(text, "pitch %lld bytes, ",
                               (long long)json_get_int(preview, "pitch"));
    int device = (int)json_get_int(preview, "device");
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

char *array_text(const json_t *preview) {
    GString *text = g_string_new(NULL);
    append_heading(text, preview);

    const json_t *values = json_object_get(preview, "values");
    if (values) {
        Grid grid = {g_string_append_c(text, '\n'),
                     (int)json_array_size(json_object_get(preview, "shape")), widest(values)};
        append_values(&grid, values, 0);
        shorten(text);
    } else if (json_get_int(preview, "bytes") > 0) {
        g_autofree char *each = text_bytes((uint64_t)json_get_int(preview, "element_bytes"));
        g_string_append_printf(text, "\neach element is %s", each);
    } else {
        g_string_append(text, "\n[]");
    }

    size_t index;
    const json_t *lane;
    json_array_foreach (json_object_get(preview, "lanes"), index, lane)
        append_statistics(text, lane);
    uint64_t left_out = (uint64_t)json_get_int(preview, "lanes_left_out");
    if (left_out)
        g_string_append_printf(text, "\n... and %llu more member%s", (unsigned long long)left_out,
                               text_plural(left_out));
    return g_string_free(text, false);
}
