// array_picture.h: draws the "picture" of a preview (runtime/arrays/preview/preview.h).
#pragma once
#include <jansson.h>

#include "kernel/display/canvas.h"

// NULL if the preview has no picture, or one that does not have the cells that it claims.
Canvas *array_picture(const json_t *preview);
// What the picture leaves unsaid: which part is drawn, and how it was reduced. May be empty.
char *array_picture_caption(const json_t *preview);
