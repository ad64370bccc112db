// display.h: turns the data that the worker sends into what the user sees.
#pragma once
#include <jansson.h>

// A new bundle (bundle.h) for a "display" request. Each "kind" is a row in display.c, but for a
// plain value, which is its "text".
json_t *display_render(const json_t *message);
