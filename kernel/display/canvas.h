// canvas.h: pixels to draw on, transparent at first. What falls outside them is dropped. Sizes and
// places are in the pixels of a page; each is CANVAS_SCALE dots wide, for dense screens.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CANVAS_SCALE = 2 };
// For a picture that can give up detail.
enum { CANVAS_PNG_LIMIT_BYTES = 54000 };

typedef uint32_t Colour; // 0xRRGGBBAA.

typedef struct {
    int x, y, width, height;
} Box;

typedef struct {
    int width, height;
    Colour *dots;  // Row by row.
    bool is_mixed; // One colour was blended into another, so there may be many close shades.
} Canvas;

// Keeps the top `bits` of each channel, spread over the whole range again.
Colour colour_coarsen(Colour colour, int bits);
// `opacity` is from 0 to 1.
Colour colour_faded(Colour colour, double opacity);

Canvas *canvas_new(int width, int height);
void canvas_free(Canvas *canvas);
size_t canvas_dot_count(const Canvas *canvas);
Colour canvas_at(const Canvas *canvas, int x, int y);

// Replaces what was there. All the others let it show through a translucent colour.
void canvas_fill(Canvas *canvas, Box box, Colour colour);
void canvas_blend(Canvas *canvas, Box box, Colour colour);
// A bar whose edges go to the nearest dots. It is at least one dot wide.
void canvas_bar(Canvas *canvas, double left, double top, double right, double bottom,
                Colour colour);
// Smoothed, with round ends. Whole numbers are the centres of pixels.
void canvas_stroke(Canvas *canvas, double x0, double y0, double x1, double y1, double width,
                   Colour colour);
// A stroke that is one pixel wide.
void canvas_line(Canvas *canvas, double x0, double y0, double x1, double y1, Colour colour);
void canvas_disc(Canvas *canvas, double x, double y, double radius, Colour colour);
// Covers a share of one dot, whose place is given in dots.
void canvas_shade(Canvas *canvas, int x, int y, Colour colour, double coverage);

// PNG files, in canvas_png.c.

// Whether the PNG is within the limit.
bool canvas_fits(const Canvas *canvas);
// The PNG in base64.
char *canvas_png(const Canvas *canvas);

// Text, in font.c. It is one line of UTF-8, and may hold any bytes. For the main thread alone.

enum { FONT_HEIGHT = 10 }; // Of a digit; descenders go below.

int font_width(const char *text);
// From the top left corner of the first character.
void font_draw(Canvas *canvas, int x, int y, const char *text, Colour colour);
// A copy that is no wider than `width`: one that had to be cut ends in an ellipsis.
char *font_shorten(const char *text, int width);
// Whether the typeface has every character.
bool font_covers(const char *text);
