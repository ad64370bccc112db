// bundle.h: one output, as Jupyter takes it: {"data": {MIME type: value}, "metadata": {...}}. It
// always has text/plain.
#pragma once
#include <jansson.h>

#include "kernel/display/canvas.h"

// An attribute that keeps MathJax from reading the dollar signs in an element.
#define HTML_NO_MATH "class=\"tex2jax_ignore mathjax_ignore\""

// Takes both strings, which may hold any bytes. `html` may be NULL.
json_t *bundle_new(char *text, char *html);
// Takes `canvas`. It becomes the bundle's image/png, and goes under the text in its HTML, since a
// client shows only one of them.
void bundle_add_picture(json_t *bundle, Canvas *canvas);
// A line under the picture, in the HTML alone.
void bundle_add_caption(json_t *bundle, const char *text);
// Takes `other`, and puts its text and its HTML after those of `bundle`, with a gap.
void bundle_append(json_t *bundle, json_t *other);
// Takes `figures`, which become metadata.icuda.KEY, for programs that read the notebook.
void bundle_set_figures(json_t *bundle, const char *key, json_t *figures);
