// canvas.h: pixels to draw on, transparent at first. What falls outside them is dropped.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// No PNG is larger. A bundle holds it twice, in base64.
enum { CANVAS_PNG_LIMIT_BYTES = 27000 };

typedef uint32_t Colour; // 0xRRGGBBAA.

typedef struct {
    int x, y, width, height;
} Box;

typedef struct {
    int width, height;
    Colour *pixels;
} Canvas;

// Keeps the top `bits` of each channel, spread over the whole range again.
Colour colour_coarsen(Colour colour, int bits);

Canvas *canvas_new(int width, int height);
void canvas_free(Canvas *canvas);

// Replaces what was there.
void canvas_fill(Canvas *canvas, Box box, Colour colour);
// One pixel wide and smoothed, between the centres of pixels.
void canvas_line(Canvas *canvas, double x0, double y0, double x1, double y1, Colour colour);

// Whether the PNG is within the limit with its colours as they are.
bool canvas_fits(const Canvas *canvas);
// The PNG in base64, with coarser colours if it would pass the limit. NULL if none fits.
char *canvas_png(const Canvas *canvas);

// A small monospaced font of strokes, for the labels of plots. It has printable ASCII.

enum { FONT_HEIGHT = 9 }; // Of a digit; descenders go below.

int font_width(const char *text);
// From the top left corner of the first character.
void font_draw(Canvas *canvas, int x, int y, const char *text, Colour colour);
