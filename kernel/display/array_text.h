// array_text.h: the text of an array's preview.
#pragma once
#include "runtime/shared/figures.h"

char *array_text(const Preview *preview);
char *array_text_shape(const uint64_t *shape, int rank); // "[3][4]"
