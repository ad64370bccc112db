#include "kernel/display/bundle.h"

#include <glib.h>

#include "runtime/shared/json.h"

json_t *bundle_new(char *text, char *html) {
    json_t *data = json_pack("{s:o}", "text/plain", json_text(text));
    if (html)
        json_object_set_new(data, "text/html", json_text(html));
    g_free(text);
    g_free(html);
    return json_pack("{s:o, s:{}}", "data", data, "metadata");
}

// The styles are ones that an untrusted notebook keeps.
static char *text_as_html(const char *text) {
    return g_markup_printf_escaped("<pre " HTML_NO_MATH " style=\"" HTML_PLAIN_STYLE
                                   "; white-space: pre; overflow-x: auto\">%s</pre>",
                                   text);
}

void bundle_add_picture(json_t *bundle, Canvas *canvas) {
    g_autofree char *png = canvas_png(canvas);
    if (!json_object_get(bundle, "pictures"))
        json_object_set_new(bundle, "pictures", json_array());
    json_array_append_new(json_object_get(bundle, "pictures"),
                          json_pack("{s:{s:s, s:s}, s:{s:{s:i, s:i}}}", "data", "text/plain", "",
                                    "image/png", png, "metadata", "image/png", "width",
                                    canvas->width, "height", canvas->height));
    canvas_free(canvas);
}

json_t *bundle_take_pictures(json_t *bundle) {
    json_t *pictures = json_incref(json_object_get(bundle, "pictures"));
    json_object_del(bundle, "pictures");
    return pictures;
}

void bundle_merge_picture(json_t *bundle) {
    json_auto_t *pictures = bundle_take_pictures(bundle);
    json_t *picture = json_array_get(pictures, 0);
    json_object_del(json_object_get(picture, "data"), "text/plain");
    json_object_update_recursive(bundle, picture);
}

static char *html_of(const json_t *data) {
    return json_object_get(data, "text/html") ? g_strdup(json_get_string(data, "text/html"))
                                              : text_as_html(json_get_string(data, "text/plain"));
}

void bundle_add_caption(json_t *bundle, const char *text) {
    json_t *data = json_object_get(bundle, "data");
    g_autofree char *before = html_of(data);
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    json_object_set_new(
        data, "text/html",
        json_sprintf("%s\n<div " HTML_NO_MATH "><small>%s</small></div>", before, escaped));
}

void bundle_append(json_t *bundle, json_t *other) {
    json_t *data = json_object_get(bundle, "data"), *more = json_object_get(other, "data");
    const char *text = json_get_string(data, "text/plain");
    g_autofree char *html = html_of(data), *more_html = html_of(more);
    json_object_set_new(
        data, "text/html",
        json_sprintf("%s<div style=\"margin-bottom: 8px\">%s</div>\n", html, more_html));
    json_object_set_new(
        data, "text/plain",
        json_sprintf("%s%s%s", text, *text ? "\n\n" : "", json_get_string(more, "text/plain")));
    json_decref(other);
}

void bundle_set_figures(json_t *bundle, const char *key, json_t *figures) {
    json_auto_t *update = json_pack("{s:{s:{s:o}}}", "metadata", "icuda", key, figures);
    json_object_update_recursive(bundle, update);
}
