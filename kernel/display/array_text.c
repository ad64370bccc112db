#include "kernel/display/array_text.h"

#include <glib.h>
#include <string.h>

#include "runtime/base/json.h"
#include "runtime/base/text.h"

enum { LINE_WIDTH = 100 };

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

// What comes after an item of a list at `depth`. Rows have a line each, and planes a blank line
// between them.
static void append_separator(const Grid *grid, int depth) {
    GString *text = g_string_append_c(grid->text, ',');
    int column = (int)strlen(strrchr(text->str, '\n') + 1);
    int breaks = grid->rank - 1 - depth;
    if (breaks == 0 && column + 1 + grid->width + grid->rank <= LINE_WIDTH)
        g_string_append_c(text, ' ');
    else
        g_string_append_printf(text, "%s%*s", breaks > 1 ? "\n\n" : "\n", depth + 1, "");
}

static void append_values(const Grid *grid, const json_t *values, int depth) {
    if (json_is_string(values)) {
        g_string_append_printf(grid->text, "%*s", grid->width, json_string_value(values));
    } else if (json_is_array(values)) {
        g_string_append_c(grid->text, '[');
        for (size_t i = 0; i < json_array_size(values); i++) {
            if (i > 0)
                append_separator(grid, depth);
            append_values(grid, json_array_get(values, i), depth + 1);
        }
        g_string_append_c(grid->text, ']');
    } else {
        g_string_append(grid->text, "...");
    }
}

static void append_statistics(GString *text, const json_t *lane) {
    long long nans = json_get_int(lane, "nans"), infinities = json_get_int(lane, "infinities");
    if (json_object_get(lane, "min"))
        g_string_append_printf(text, "min %s, max %s, mean %s%s", json_get_string(lane, "min"),
                               json_get_string(lane, "max"), json_get_string(lane, "mean"),
                               nans || infinities ? " of the finite values" : "");
    else
        g_string_append(text, "no finite values");
    if (nans)
        g_string_append_printf(text, "; %lld NaN", nans);
    if (infinities)
        g_string_append_printf(text, "; %lld infinite", infinities);
}

static void append_heading(GString *text, const json_t *preview) {
    g_autofree char *shape = array_text_shape(json_object_get(preview, "shape"));
    g_autofree char *size = text_bytes((uint64_t)json_get_int(preview, "bytes"));
    g_string_append_printf(text, "%s: %s%s, %s%s on device %d", json_get_string(preview, "name"),
                           json_get_string(preview, "element"), shape,
                           json_get_bool(preview, "column_major") ? "column-major, " : "", size,
                           (int)json_get_int(preview, "device"));
}

char *array_text(const json_t *preview) {
    GString *text = g_string_new(NULL);
    append_heading(text, preview);

    const json_t *values = json_object_get(preview, "values");
    if (values) {
        Grid grid = {g_string_append_c(text, '\n'),
                     (int)json_array_size(json_object_get(preview, "shape")), widest(values)};
        append_values(&grid, values, 0);
    } else if (json_get_int(preview, "bytes") > 0) {
        g_autofree char *each = text_bytes((uint64_t)json_get_int(preview, "element_bytes"));
        g_string_append_printf(text, "\neach element is %s", each);
    } else {
        g_string_append(text, "\n[]");
    }

    const json_t *lanes = json_object_get(preview, "lanes");
    for (size_t lane = 0; lane < MIN(json_array_size(lanes), 4); lane++) {
        g_string_append_c(text, '\n');
        if (json_array_size(lanes) > 1)
            g_string_append_printf(text, ".%c: ", "xyzw"[lane]);
        append_statistics(text, json_array_get(lanes, lane));
    }
    return g_string_free(text, false);
}
