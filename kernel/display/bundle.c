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
    return g_markup_printf_escaped(
        "<pre " HTML_NO_MATH
        " style=\"margin: 0 0 6px 0; white-space: pre; overflow-x: auto\">%s</pre>",
        text);
}

G_GNUC_PRINTF(2, 3) static void append_html(json_t *bundle, const char *format, ...) {
    json_t *data = json_object_get(bundle, "data");
    g_autofree char *before = json_object_get(data, "text/html")
                                  ? g_strdup(json_get_string(data, "text/html"))
                                  : text_as_html(json_get_string(data, "text/plain"));
    va_list args;
    va_start(args, format);
    g_autofree char *after = g_strdup_vprintf(format, args);
    va_end(args);
    json_object_set_new(data, "text/html", json_sprintf("%s\n%s", before, after));
}

void bundle_add_picture(json_t *bundle, Canvas *canvas) {
    g_autofree char *png = canvas_png(canvas);
    int width = canvas->width, height = canvas->height;
    canvas_free(canvas);
    if (!png)
        return;
    json_object_set_new(json_object_get(bundle, "data"), "image/png", json_string(png));
    json_object_set_new(json_object_get(bundle, "metadata"), "image/png",
                        json_pack("{s:i, s:i}", "width", width, "height", height));
    append_html(bundle,
                "<div><img alt=\"plot\" width=\"%d\" height=\"%d\" style=\"margin: 0; max-width: "
                "100%%; height: auto\" src=\"data:image/png;base64,%s\"></div>",
                width, height, png);
}

void bundle_add_caption(json_t *bundle, const char *text) {
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    append_html(bundle, "<div " HTML_NO_MATH "><small>%s</small></div>", escaped);
}

static char *html_of(const json_t *data) {
    return json_object_get(data, "text/html") ? g_strdup(json_get_string(data, "text/html"))
                                              : text_as_html(json_get_string(data, "text/plain"));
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
