#include "kernel/display/display.h"

#include <glib.h>

#include "kernel/display/array_picture.h"
#include "kernel/display/array_text.h"
#include "kernel/display/bundle.h"
#include "kernel/display/difference_map.h"
#include "kernel/display/launches.h"
#include "kernel/display/timeit.h"
#include "runtime/shared/json.h"

static json_t *render_array(const json_t *preview) {
    json_t *bundle = bundle_new(array_text(preview), NULL);
    json_int_t bytes = json_get_int(preview, "bytes_to_host");
    bundle_set_figures(bundle, "preview", json_pack("{s:I}", "bytes_to_host", bytes));
    Canvas *canvas = array_picture(preview);
    if (!canvas)
        return bundle;
    bundle_add_picture(bundle, canvas);
    g_autofree char *caption = array_picture_caption(preview);
    if (*caption)
        bundle_add_caption(bundle, caption);
    return bundle;
}

static const struct {
    const char *kind;
    json_t *(*render)(const json_t *message);
} renderers[] = {
    {"array", render_array},
    {"differences", difference_map_render},
    {"launches", launches_render},
    {"timeit", timeit_render},
};

json_t *display_render(const json_t *message) {
    for (size_t i = 0; i < G_N_ELEMENTS(renderers); i++)
        if (g_str_equal(json_get_string(message, "kind"), renderers[i].kind))
            return renderers[i].render(message);
    return bundle_new(g_strdup(json_get_string(message, "text")), NULL);
}
