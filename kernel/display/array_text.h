// array_text.h: the text preview of an array, from what runtime/arrays/preview/preview.h gathers.
#pragma once
#include <jansson.h>

char *array_text(const json_t *preview);
char *array_text_shape(const json_t *shape); // "[3][4]"
