#include "kernel/display/canvas.h"

#include <glib.h>
#include <math.h>

enum { SHADES = 8 }; // Of a smoothed edge. More would only make the PNG larger.

Colour colour_coarsen(Colour colour, int bits) {
    Colour coarse = 0, top = (1U << bits) - 1;
    for (int shift = 0; shift < 32; shift += 8)
        coarse |= ((colour >> shift & 0xff) >> (8 - bits)) * 0xff / top << shift;
    return coarse;
}

Colour colour_faded(Colour colour, double opacity) {
    return (colour & ~0xffU) | (Colour)((colour & 0xff) * opacity);
}

Canvas *canvas_new(int width, int height) {
    Canvas *canvas = g_new(Canvas, 1);
    *canvas = (Canvas){.width = width, .height = height};
    canvas->dots = g_new0(Colour, canvas_dot_count(canvas));
    return canvas;
}

void canvas_free(Canvas *canvas) {
    g_free(canvas->dots);
    g_free(canvas);
}

size_t canvas_dot_count(const Canvas *canvas) {
    return (size_t)canvas->width * (size_t)canvas->height * CANVAS_SCALE * CANVAS_SCALE;
}

static Colour *dot_at(const Canvas *canvas, int x, int y) {
    return &canvas->dots[(size_t)y * (size_t)canvas->width * CANVAS_SCALE + (size_t)x];
}

Colour canvas_at(const Canvas *canvas, int x, int y) {
    return *dot_at(canvas, x * CANVAS_SCALE, y * CANVAS_SCALE);
}

static void blend(Canvas *canvas, Colour *dot, Colour colour) {
    Colour over = (colour & 0xff) * 0xff, under = (*dot & 0xff) * (0xff - (colour & 0xff));
    if (over == 0)
        return;
    if (under == 0) {
        *dot = colour;
        return;
    }
    Colour mixed = (over + under) / 0xff;
    for (int shift = 8; shift < 32; shift += 8)
        mixed |= ((colour >> shift & 0xff) * over + (*dot >> shift & 0xff) * under) / (over + under)
                 << shift;
    canvas->is_mixed |= colour >> 8 != *dot >> 8;
    *dot = mixed;
}

static Box dots_of(const Canvas *canvas, Box box) {
    int left = MAX(box.x, 0), right = MIN(box.x + box.width, canvas->width);
    int top = MAX(box.y, 0), bottom = MIN(box.y + box.height, canvas->height);
    return (Box){left * CANVAS_SCALE, top * CANVAS_SCALE, (right - left) * CANVAS_SCALE,
                 (bottom - top) * CANVAS_SCALE};
}

void canvas_fill(Canvas *canvas, Box box, Colour colour) {
    Box dots = dots_of(canvas, box);
    for (int y = dots.y; y < dots.y + dots.height; y++)
        for (int x = dots.x; x < dots.x + dots.width; x++)
            *dot_at(canvas, x, y) = colour;
}

static void blend_dots(Canvas *canvas, Box dots, Colour colour) {
    for (int y = dots.y; y < dots.y + dots.height; y++)
        for (int x = dots.x; x < dots.x + dots.width; x++)
            blend(canvas, dot_at(canvas, x, y), colour);
}

void canvas_blend(Canvas *canvas, Box box, Colour colour) {
    blend_dots(canvas, dots_of(canvas, box), colour);
}

static int nearest_edge(double place, int pixels) {
    return (int)lround(fmin(fmax(place + 0.5, 0), pixels) * CANVAS_SCALE);
}

void canvas_bar(Canvas *canvas, double left, double top, double right, double bottom,
                Colour colour) {
    int x = MIN(nearest_edge(left, canvas->width), canvas->width * CANVAS_SCALE - 1);
    int y = nearest_edge(top, canvas->height);
    blend_dots(canvas,
               (Box){x, y, MAX(nearest_edge(right, canvas->width) - x, 1),
                     nearest_edge(bottom, canvas->height) - y},
               colour);
}

void canvas_shade(Canvas *canvas, int x, int y, Colour colour, double coverage) {
    if (coverage <= 0 || x < 0 || y < 0 || x >= canvas->width * CANVAS_SCALE ||
        y >= canvas->height * CANVAS_SCALE)
        return;
    int shade = (int)(MIN(coverage, 1) * SHADES + 0.5);
    blend(canvas, dot_at(canvas, x, y), colour_faded(colour, (double)shade / SHADES));
}

static double in_dots(double place) {
    return (place + 0.5) * CANVAS_SCALE - 0.5;
}

static int dot_within(double place, int pixels) {
    return (int)CLAMP(place, 0, pixels * CANVAS_SCALE - 1);
}

void canvas_stroke(Canvas *canvas, double x0, double y0, double x1, double y1, double width,
                   Colour colour) {
    double x = in_dots(x0), y = in_dots(y0), dx = in_dots(x1) - x, dy = in_dots(y1) - y;
    double squared = dx * dx + dy * dy, reach = (width * CANVAS_SCALE + 1) / 2;
    if (!isfinite(squared))
        return;
    int last_row = dot_within(MAX(y, y + dy) + reach, canvas->height);
    for (int row = dot_within(MIN(y, y + dy) - reach, canvas->height); row <= last_row; row++) {
        // Only this stretch of the stroke is near enough to the row.
        double from = dy != 0 ? x + dx * CLAMP((row - reach - y) / dy, 0, 1) : x;
        double to = dy != 0 ? x + dx * CLAMP((row + reach - y) / dy, 0, 1) : x + dx;
        int last = dot_within(MAX(from, to) + reach, canvas->width);
        for (int column = dot_within(MIN(from, to) - reach, canvas->width); column <= last;
             column++) {
            double along = squared > 0 ? ((column - x) * dx + (row - y) * dy) / squared : 0;
            along = CLAMP(along, 0, 1);
            double across = x + along * dx - column, down = y + along * dy - row;
            canvas_shade(canvas, column, row, colour, reach - sqrt(across * across + down * down));
        }
    }
}

void canvas_line(Canvas *canvas, double x0, double y0, double x1, double y1, Colour colour) {
    canvas_stroke(canvas, x0, y0, x1, y1, 1, colour);
}

void canvas_disc(Canvas *canvas, double x, double y, double radius, Colour colour) {
    canvas_stroke(canvas, x, y, x, y, 2 * radius, colour);
}
