// bundle.h: one output, as Jupyter takes it: {"data": {MIME type: value}, "metadata": {...}}. It
// always has text/plain.
#pragma once
#include <jansson.h>

#include "kernel/display/canvas.h"

// An attribute that keeps MathJax from reading the dollar signs in an element.
#define HTML_NO_MATH "class=\"tex2jax_ignore mathjax_ignore\""
// The style of a <pre> that looks like plain output.
#define HTML_PLAIN_STYLE "margin: 0 0 0 8px; font-size: 13px"

// Takes both strings, which may hold any bytes. `html` may be NULL.
json_t *bundle_new(char *text, char *html);
// Takes `canvas`. It becomes an output of its own after the bundle's, since a client or an export
// keeps only one MIME type of each output.
void bundle_add_picture(json_t *bundle, Canvas *canvas);
// Removes those outputs, and gives a list of them or NULL.
json_t *bundle_take_pictures(json_t *bundle);
// For where there can be only one output: its first picture becomes its own image/png.
void bundle_merge_picture(json_t *bundle);
// A line about the picture, in the HTML alone.
void bundle_add_caption(json_t *bundle, const char *text);
// Takes `other`, and puts its text and its HTML after those of `bundle`, with a gap.
void bundle_append(json_t *bundle, json_t *other);
// Takes `figures`, which become metadata.icuda.KEY, for programs that read the notebook.
void bundle_set_figures(json_t *bundle, const char *key, json_t *figures);
