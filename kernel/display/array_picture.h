// array_picture.h: draws the one picture that some previews share.
#pragma once
#include "kernel/display/canvas.h"
#include "runtime/shared/figures.h"

// NULL if none of them has a picture.
Canvas *array_picture(const Preview *previews, size_t count);
// What a reader must know about one array's part in it, or "".
char *array_picture_caption(const Preview *preview, bool is_one_of_many);
// Says that the picture leaves elements out. NULL if it does not.
char *array_picture_sample(const Preview *previews, size_t count);
