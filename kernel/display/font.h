// font.h: a small monospaced font of strokes, for the labels of plots. It has printable ASCII.
#pragma once
#include "kernel/display/canvas.h"

enum { FONT_HEIGHT = 9 }; // Of a digit; descenders go below.

int font_width(const char *text);
// From the top left corner of the first character.
void font_draw(Canvas *canvas, int x, int y, const char *text, Colour colour);
