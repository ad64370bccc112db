// array_picture.h: draws the picture of an array's preview.
#pragma once
#include "kernel/display/canvas.h"
#include "runtime/shared/figures.h"

// NULL if the preview has no picture, or one that does not have the cells that it claims.
Canvas *array_picture(const Preview *preview);
// What the picture leaves unsaid: which part is drawn, and how it was reduced. May be empty.
char *array_picture_caption(const Preview *preview);
