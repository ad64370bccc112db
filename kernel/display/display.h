// display.h: turns the worker's data into what the user sees. Each function gives a new bundle,
// {"data": {MIME type: value}, "metadata": {...}}, which always has text/plain.
#pragma once
#include <jansson.h>

#include "kernel/display/canvas.h"

// For a "display" request, by its "kind":
//   value     {"text"}
//   array     see runtime/preview/preview.h
//   differences  see difference_map.h
//   launches  the timing table; the bundle carries metadata.icuda.launches
json_t *display_render(const json_t *request);

// For the worker's answers to "arrays" and "devices" (runtime/arrays/inventory.h).
json_t *display_arrays(const json_t *answer);
json_t *display_devices(const json_t *answer);

// One line for each of the compiler's "kernels" rows, but for our own. NULL if that leaves none.
json_t *display_kernels(const json_t *kernels);

// Takes both strings, which may hold any bytes. `html` may be NULL.
json_t *display_bundle(char *text, char *html);
// Takes `canvas`. It becomes the bundle's image/png, and goes under the text in its HTML, since a
// client shows only one of them.
void display_add_picture(json_t *bundle, Canvas *canvas);
